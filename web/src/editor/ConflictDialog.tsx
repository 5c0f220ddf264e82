import { Button } from "@mantine/core";
import { applyPatch, structuredPatch } from "diff";
import { useMemo } from "react";
import { useTranslation } from "react-i18next";
import type { WorkflowDetail } from "~/api/types";
import { TextDiff } from "~/code/TextDiff";
import { Notice } from "~/ui/Feedback";
import { type Closable, Dialog } from "~/ui/FormDialog";
import { Time } from "~/ui/time";
import type { Draft } from "./Draft";

export function ConflictDialog({ draft, theirs, onClose }: Closable & { draft: Draft; theirs: WorkflowDetail }) {
  const { t } = useTranslation();
  const { base, source: mine } = draft.state;
  const { author, number: version, created } = theirs.version;
  const source = theirs.source ?? "";
  const merged = useMemo(
    () => base.version > 0 && applyPatch(source, structuredPatch("", "", base.source, mine, "", "", { context: 1 })),
    [source, base, mine],
  );
  const goOnWith = (text: string) => () => {
    draft.rebase({ version, source }, text);
    onClose();
  };
  return (
    <Dialog title={t("conflict.title")} size={720} onClose={onClose}>
      <div className="column">
        <p className="row">
          {t("conflict.who", { author, version })}
          <span className="push muted">
            <Time value={created} />
          </span>
        </p>
        <div className="card panel">
          <TextDiff before={base.source} after={source} />
        </div>
        {!merged && <Notice tone="warn">{t("conflict.overlap")}</Notice>}
        <div className="row">
          <Button onClick={goOnWith(source)}>{t("conflict.theirs")}</Button>
          <Button ml="auto" onClick={goOnWith(mine)}>
            {t("conflict.mine")}
          </Button>
          {merged && (
            <Button variant="filled" onClick={goOnWith(merged)}>
              {t("conflict.merge")}
            </Button>
          )}
        </div>
      </div>
    </Dialog>
  );
}
