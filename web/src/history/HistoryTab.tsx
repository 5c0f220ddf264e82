import "./history.css";
import { Link, useSearch } from "@tanstack/react-router";
import { ChartColumn } from "lucide-react";
import { useMemo } from "react";
import { useTranslation } from "react-i18next";
import { useGet } from "~/api/queries";
import type { Run } from "~/api/types";
import { Empty, Loaded } from "~/ui/Feedback";
import { RunSquare } from "~/ui/Status";
import { Table } from "~/ui/Table";
import { useWorkflow } from "~/workflows/useWorkflow";
import { DateHead } from "./DateHead";
import { Trend } from "./Trend";

export function HistoryTab() {
  const { t } = useTranslation();
  const history = useGet("/api/projects/{project}/workflows/{workflow}/history", { path: useWorkflow().path });
  const none = <Empty icon={ChartColumn} title={t("history.none")} hint={t("history.hint")} />;
  return <Loaded query={history}>{(runs) => (runs?.length ? <History newestFirst={runs} /> : none)}</Loaded>;
}

function History({ newestFirst }: { newestFirst: Run[] }) {
  const { t } = useTranslation();
  const { task } = useSearch({ from: "/shell/projects/$project/workflows/$workflow/history" });
  const runs = useMemo(
    () =>
      newestFirst
        .toSorted((a, b) => Date.parse(a.date) - Date.parse(b.date) || a.id - b.id)
        .map((run) => ({ run, tasks: new Map(run.tasks?.map((each) => [each.name, each])) })),
    [newestFirst],
  );
  const names = useMemo(
    () => [...new Set(newestFirst.flatMap((run) => run.tasks?.map(({ name }) => name) ?? []))],
    [newestFirst],
  );
  return (
    <>
      <Trend
        title={task ?? t("history.whole")}
        task={task}
        points={runs.map(({ run, tasks }) => ({ run, span: task ? tasks.get(task) : run }))}
      />
      <Table
        label={t("workflow.history")}
        rows={names}
        current={(name) => name === task}
        columns={[
          {
            title: t("field.task"),
            width: 200,
            cell: (name) => (
              <Link to="." search={{ task: name === task ? undefined : name }} replace>
                {name}
              </Link>
            ),
          },
          {
            title: t("field.date"),
            head: <DateHead dates={runs.map(({ run }) => run.date)} />,
            width: runs.length * 26 + 20,
            cell: (name) => (
              <span className="cells">
                {runs.map(({ run, tasks }) =>
                  tasks.has(name) ? <RunSquare key={run.id} run={run} task={tasks.get(name)} /> : <span key={run.id} />,
                )}
              </span>
            ),
          },
        ]}
      />
    </>
  );
}
