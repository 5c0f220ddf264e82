import { Link } from "@tanstack/react-router";
import { useMemo } from "react";
import { useTranslation } from "react-i18next";
import type { Run, TaskReport } from "~/api/types";
import { useFilter } from "~/ui/controls";
import { StateBadge } from "~/ui/Status";
import { Aside, Table } from "~/ui/Table";
import { Duration, Time } from "~/ui/time";

export function JobList({ run, selected }: { run: Run; selected?: string }) {
  const { t } = useTranslation();
  const filter = useFilter();
  const rows = useMemo(() => run.tasks?.flatMap((task) => [task, ...(task.shards ?? [])]) ?? [], [run.tasks]);
  const label = ({ name, shard }: TaskReport) => (shard ? `${name}[${shard}]` : name);
  const link = ({ name, shard }: TaskReport) =>
    ({ to: ".", search: { view: "jobs", task: name, shard }, replace: true }) as const;
  return (
    <>
      {rows.length > 12 && filter.input}
      <Table
        label={t("run.jobs")}
        rows={rows.filter((task) => filter.matches(task.name, t(`state.${task.state}`)))}
        current={(task) => task.name === selected && !task.shard}
        columns={[
          {
            title: t("field.task"),
            min: 190,
            cell: (task) => (
              <Link {...link(task)} style={{ marginLeft: task.shard && 16 }}>
                {label(task)}
              </Link>
            ),
          },
          { title: t("common.state"), width: 100, cell: (task) => <StateBadge state={task.state} /> },
          { title: t("runs.started"), width: 148, cell: (task) => <Time value={task.started} /> },
          { title: t("runs.duration"), width: 94, end: true, cell: (task) => <Duration of={task} /> },
          { title: t("run.attempts"), width: 72, end: true, cell: (task) => task.attempts },
          { title: t("common.reason"), share: 3, cell: (task) => <Aside>{task.reason}</Aside> },
          {
            title: t("log.title"),
            head: null,
            width: 44,
            end: true,
            cell: (task) =>
              task.attempts > 0 && (
                <Link {...link(task)} className="link">
                  {t("log.title")}
                </Link>
              ),
          },
        ]}
      />
    </>
  );
}
