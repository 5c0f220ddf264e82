import { Button } from "@mantine/core";
import { Plus, X } from "lucide-react";
import { useTranslation } from "react-i18next";
import type { Field } from "~/api/types";
import { IconButton } from "~/ui/controls";
import { Input, type InputProps } from "./Fields";
import { NameInput } from "./NameInput";
import { asEntries, asList, freeName, renameKey, setIn } from "./values";

const blank = (item: Field) =>
  ({ struct: {}, map: {}, list: [], int: 0, number: 0, bool: false, text: item.enum?.[0] ?? "", any: "" })[item.kind];

function Add({ to, onClick }: { to: string; onClick: () => void }) {
  const { t } = useTranslation();
  return (
    <Button
      variant="subtle"
      size="compact-xs"
      className="add"
      leftSection={<Plus />}
      aria-label={`${t("common.add")}: ${to}`}
      onClick={onClick}
    >
      {t("common.add")}
    </Button>
  );
}

/** A path cannot lead into a list, so each change sets all of it. */
export function ListInput({ field, label, value, onChange, ...rest }: InputProps) {
  const { t } = useTranslation();
  const item = field.item as Field;
  const items = asList(value);
  const set = (list: unknown[]) => onChange([], list.length > 0 ? list : undefined);
  return (
    <div className="items">
      {items.map((each, i) => (
        <div key={i} className="item">
          <Input
            {...rest}
            field={item}
            label={`${label} ${i + 1}`}
            value={each}
            onChange={(path, changed) => set(items.with(i, setIn(each, path, changed) ?? blank(item)))}
          />
          <IconButton
            icon={X}
            label={t("form.remove", { name: `${label} ${i + 1}` })}
            onClick={() => set(items.toSpliced(i, 1))}
          />
        </div>
      ))}
      <Add to={label} onClick={() => set([...items, blank(item)])} />
    </div>
  );
}

export function MapInput({ field, label, value, onChange, ...rest }: InputProps) {
  const { t } = useTranslation();
  const item = field.item as Field;
  const values = asEntries(value);
  const entries = Object.entries(values);
  const taken = (key: string) => Object.hasOwn(values, key);
  return (
    <div className="items">
      {entries.map(([key, each], i) => (
        <div key={i} className="item" data-keyed={item.kind === "struct" ? "above" : "beside"}>
          <NameInput
            aria-label={`${label} ${i + 1}`}
            name={key}
            taken={taken}
            onRename={(to) => onChange([], renameKey(values, key, to))}
          />
          <Input
            {...rest}
            field={item}
            label={key}
            value={each}
            onChange={(path, changed) => onChange([key, ...path], path.length > 0 ? changed : (changed ?? blank(item)))}
          />
          <IconButton
            icon={X}
            label={t("form.remove", { name: key })}
            onClick={() => onChange(entries.length > 1 ? [key] : [], undefined)}
          />
        </div>
      ))}
      <Add to={label} onClick={() => onChange([freeName("name", taken)], blank(item))} />
    </div>
  );
}
