import { Play } from "lucide-react";
import { useTranslation } from "react-i18next";
import { useList } from "~/api/queries";
import type { operations } from "~/api/schema";
import { Empty, Loaded } from "~/ui/Feedback";
import { RunLink, WorkflowLink } from "~/ui/links";
import { StateBadge } from "~/ui/Status";
import { Aside, Table } from "~/ui/Table";
import { businessDate, Duration, Time } from "~/ui/time";

export function RunTable({ query }: { query: operations["list-runs"]["parameters"]["query"] }) {
  const { t } = useTranslation();
  const runs = useList("/api/runs", { query });
  return (
    <Loaded query={runs}>
      {(rows) => (
        <Table
          label={t("nav.runs")}
          rows={rows}
          more={runs.more}
          empty={<Empty icon={Play} title={t("runs.none")} hint={t("runs.noneHint")} />}
          columns={[
            { title: t("runs.one"), width: 62, cell: (run) => <RunLink run={run.id} /> },
            { title: t("field.workflow"), min: 170, cell: (run) => <WorkflowLink to={run} /> },
            { title: t("common.state"), width: 100, cell: (run) => <StateBadge state={run.state} /> },
            { title: t("field.date"), width: 116, cell: (run) => businessDate(run.date) },
            {
              title: t("runs.cause"),
              width: 76,
              cell: (run) => (run.cause === "manual" ? run.actor : t(`cause.${run.cause}`)),
            },
            { title: t("runs.started"), width: 148, cell: (run) => <Time value={run.started} /> },
            { title: t("runs.duration"), width: 94, end: true, cell: (run) => <Duration of={run} /> },
            { title: t("common.reason"), share: 2, cell: (run) => <Aside>{run.reason}</Aside> },
          ]}
        />
      )}
    </Loaded>
  );
}
