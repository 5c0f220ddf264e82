import { ActionIcon, type ActionIconProps, Menu, TextInput } from "@mantine/core";
import { Ellipsis, ListFilter, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";

type IconButtonProps = ActionIconProps & ComponentProps<"button"> & { icon: LucideIcon; label: string };

export function IconButton({ icon: Icon, label, ...rest }: IconButtonProps) {
  return (
    <ActionIcon aria-label={label} title={label} {...rest}>
      <Icon />
    </ActionIcon>
  );
}

export function MoreMenu({ children }: { children: ReactNode }) {
  const { t } = useTranslation();
  return (
    <Menu>
      <Menu.Target>
        <IconButton icon={Ellipsis} label={t("common.more")} />
      </Menu.Target>
      <Menu.Dropdown>{children}</Menu.Dropdown>
    </Menu>
  );
}

/** An input, and the test of whether some text holds what was typed in it. */
export function useFilter() {
  const { t } = useTranslation();
  const [typed, setTyped] = useState("");
  const label = t("common.filter");
  return {
    typed,
    matches: (...texts: string[]) => texts.some((text) => text.toLowerCase().includes(typed.toLowerCase())),
    input: (
      <TextInput
        type="search"
        w={220}
        leftSection={<ListFilter />}
        aria-label={label}
        placeholder={label}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
    ),
  };
}
