import type { DragEvent } from "react";
import { useTranslation } from "react-i18next";
import type { Field } from "~/api/types";
import { iconOf } from "~/graph/types";

const format = "application/x-sealane-task";
const commonest = ["shell", "sql", "python", "spark", "http"];

/** The name of the task type that is being dragged. */
export const dragged = (event: DragEvent) => event.dataTransfer.getData(format);

export function Palette({ types, onAdd }: { types: Field[]; onAdd: (type: Field) => void }) {
  const { t } = useTranslation();
  const rank = ({ name }: Field) => (commonest.includes(name) ? commonest.indexOf(name) : commonest.length);
  return (
    <section className="palette scroll" aria-label={t("editor.palette")}>
      {types
        .toSorted((a, b) => rank(a) - rank(b))
        .map((type) => {
          const Icon = iconOf(type.name);
          return (
            <button
              key={type.name}
              type="button"
              className="nav-item row"
              aria-label={type.name}
              title={`${type.name}: ${type.doc}`}
              draggable
              onDragStart={(event) => event.dataTransfer.setData(format, type.name)}
              onClick={() => onAdd(type)}
            >
              <Icon />
              <span className="clip">{type.name}</span>
            </button>
          );
        })}
    </section>
  );
}
