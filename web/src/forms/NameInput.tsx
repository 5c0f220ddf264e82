import { TextInput, type TextInputProps } from "@mantine/core";
import { useState } from "react";
import { useTranslation } from "react-i18next";

interface Props extends TextInputProps {
  name: string;
  taken: (name: string) => boolean;
  onRename: (name: string) => void;
}

/** Renames on Enter or on leaving, as the names along the way may be others'. */
export function NameInput({ name, taken, onRename, ...rest }: Props) {
  const { t } = useTranslation();
  const [typed, setTyped] = useState<string>();
  const wanted = typed?.trim() || name;
  const clashes = wanted !== name && taken(wanted);
  function finish() {
    if (wanted !== name && !clashes) onRename(wanted);
    setTyped(undefined);
  }
  return (
    <TextInput
      {...rest}
      value={typed ?? name}
      error={clashes && t("form.taken")}
      onChange={(event) => setTyped(event.target.value)}
      onBlur={finish}
      onKeyDown={(event) => event.key === "Enter" && finish()}
    />
  );
}
