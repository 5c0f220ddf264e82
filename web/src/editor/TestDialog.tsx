import { useState } from "react";
import { useTranslation } from "react-i18next";
import type { Ref } from "~/api/types";
import { TaskPanel } from "~/runs/TaskPanel";
import { useRun } from "~/runs/useRun";
import { Loaded } from "~/ui/Feedback";
import { type Closable, Dialog } from "~/ui/FormDialog";
import { StartDialog } from "~/workflows/StartDialog";

/** Runs one task alone, and shows its log without leaving the editor. */
export function TestDialog({ path, version, task, onClose }: Closable & { path: Ref; version: number; task: string }) {
  const [run, setRun] = useState<number>();
  return run ? (
    <Outcome id={run} task={task} onClose={onClose} />
  ) : (
    <StartDialog path={path} version={version} only={task} onStarted={setRun} onClose={onClose} />
  );
}

function Outcome({ id, task, onClose }: Closable & { id: number; task: string }) {
  const { t } = useTranslation();
  const [choice, choose] = useState({});
  return (
    <Dialog title={t("run.title", { id })} size={960} onClose={onClose}>
      <div className="card panel" style={{ height: "60vh" }}>
        <Loaded query={useRun(id)}>
          {(run) => <TaskPanel run={run} name={task} choice={choice} onChoose={choose} />}
        </Loaded>
      </div>
    </Dialog>
  );
}
