import { NativeSelect } from "@mantine/core";
import { ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { useList } from "~/api/queries";
import type { Attempt, Run } from "~/api/types";
import { LogView } from "~/logs/LogView";
import { Empty, Loaded } from "~/ui/Feedback";
import { StateBadge } from "~/ui/Status";
import { Duration, Time } from "~/ui/time";
import { TaskActions } from "./TaskActions";

type Choice = { shard?: number; attempt?: number };

interface Props {
  run: Run;
  name: string;
  /** Which attempt's log is shown. Default: the last that failed or runs, else the last. */
  choice: Choice;
  onChoose: (choice: Choice) => void;
  children?: ReactNode;
}

function choose(attempts: Attempt[], { shard, attempt }: Choice) {
  const candidates = attempts.filter((a) => (!shard || a.shard === shard) && (!attempt || a.number === attempt));
  const latest = candidates.filter((a, i) => i === candidates.length - 1 || candidates[i + 1]?.shard !== a.shard);
  return latest.find(({ state }) => state !== "succeeded") ?? latest[0];
}

export function TaskPanel({ run, name, choice, onChoose, children }: Props) {
  const { t } = useTranslation();
  const task = run.tasks?.find((each) => each.name === name);
  const attempts = useList("/api/runs/{run}/attempts", { path: { run: run.id }, query: { task: name, limit: 1000 } });
  const all = attempts.data ?? [];
  const shown = choose(all, choice);
  const describe = ({ shard, number, variant, state }: Attempt) =>
    [shard && t("run.shard", { shard }), t("run.attempt", { number }), variant, t(`state.${state}`)]
      .filter(Boolean)
      .join(" · ");
  const reason = shown?.reason ?? task?.reason;

  return (
    <>
      <div className="bar row">
        <h2 className="clip">{name}</h2>
        {task && <StateBadge state={task.state} />}
        {shown && all.length > 1 && (
          <NativeSelect
            aria-label={t("run.attempts")}
            data={all.map((a, i) => ({ value: String(i), label: describe(a) }))}
            value={all.indexOf(shown)}
            onChange={({ target }) =>
              onChoose({ shard: all[target.selectedIndex]?.shard, attempt: all[target.selectedIndex]?.number })
            }
          />
        )}
        <span className="grow muted clip" title={reason}>
          {shown && (
            <>
              <Duration of={shown} />
              {all.length === 1 && shown.variant && ` · ${shown.variant}`}
              {reason && ` · ${reason}`}
            </>
          )}
          {task?.until && (
            <>
              {" "}
              {t("run.until")} <Time value={task.until} />
            </>
          )}
        </span>
        {task && <TaskActions run={run} task={task} />}
        {children}
      </div>
      {task?.outputs !== undefined && (
        <p className="bar row">
          <span className="muted">{t("field.outputs")}</span>
          <code className="clip" title={JSON.stringify(task.outputs)}>
            {JSON.stringify(task.outputs)}
          </code>
        </p>
      )}
      <Loaded query={attempts}>
        {() =>
          shown ? (
            <LogView key={`${shown.shard} ${shown.number}`} attempt={shown} />
          ) : (
            <Empty icon={ScrollText} title={t("log.none")} hint={reason} />
          )
        }
      </Loaded>
    </>
  );
}
