import { Link } from "@tanstack/react-router";
import { useMemo } from "react";
import { useTranslation } from "react-i18next";
import type { Run, TaskReport } from "~/api/types";
import type { GraphNode } from "~/graph/types";
import { Badge, looks } from "~/ui/Status";
import { Table } from "~/ui/Table";
import { Duration, lengthOf, useDurationFormat, useNow } from "~/ui/time";
import { hasEnded } from "./useRun";

const startOf = ({ started }: TaskReport) => Date.parse(started ?? "");
const endOf = (task: TaskReport, now: number) => startOf(task) + lengthOf(task, now);

/** The task that ended last, the need of that which ended last, and so on. */
function criticalPath(tasks: TaskReport[], nodes: GraphNode[], now: number) {
  const ends = new Map(tasks.map((task) => [task.name, endOf(task, now)]));
  const needs = new Map(nodes.map((node) => [node.id, node.needs]));
  const last = (names: string[] = []) =>
    names
      .filter((name) => ends.has(name))
      .toSorted((a, b) => (ends.get(a) ?? 0) - (ends.get(b) ?? 0))
      .at(-1);
  const path = new Set<string>();
  for (let name = last([...ends.keys()]); name; name = last(needs.get(name))) path.add(name);
  return path;
}

export function Timeline({ run, nodes, selected }: { run: Run; nodes: GraphNode[]; selected?: string }) {
  const { t } = useTranslation();
  const format = useDurationFormat();
  const now = useNow(!hasEnded(run));
  const tasks = useMemo(
    () => run.tasks?.filter(({ started }) => started).toSorted((a, b) => startOf(a) - startOf(b)) ?? [],
    [run.tasks],
  );
  const critical = criticalPath(tasks, nodes, now);
  const begin = tasks[0] ? startOf(tasks[0]) : now;
  const span = tasks.reduce((longest, task) => Math.max(longest, endOf(task, now) - begin), 1);
  const percent = (ms: number) => `${(99.5 * ms) / span}%`;
  return (
    <Table
      label={t("run.timeline")}
      rows={tasks}
      current={({ name }) => name === selected}
      columns={[
        {
          title: t("field.task"),
          cell: ({ name }) => (
            <Link to="." search={{ view: "timeline", task: name }} replace>
              {name}
            </Link>
          ),
        },
        {
          title: t("run.critical"),
          head: null,
          width: 96,
          cell: ({ name }) => critical.has(name) && <Badge>{t("run.critical")}</Badge>,
        },
        { title: t("runs.duration"), width: 94, end: true, cell: (task) => <Duration of={task} /> },
        {
          title: t("run.timeline"),
          head: (
            <span className="axis">
              {[0, 0.25, 0.5, 0.75, 1].map((part) => (
                <span key={part}>{part ? format(span * part) : 0}</span>
              ))}
            </span>
          ),
          share: 4,
          cell: (task) => (
            <span className="track" title={t(`state.${task.state}`)}>
              <span
                data-tone={looks[task.state].tone}
                data-critical={critical.has(task.name)}
                style={{ left: percent(startOf(task) - begin), width: percent(lengthOf(task, now)) }}
              />
            </span>
          ),
        },
      ]}
    />
  );
}
