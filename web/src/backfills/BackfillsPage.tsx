import { Link } from "@tanstack/react-router";
import { History } from "lucide-react";
import { useTranslation } from "react-i18next";
import { useList } from "~/api/queries";
import { Empty, Loaded } from "~/ui/Feedback";
import { WorkflowLink } from "~/ui/links";
import { Page } from "~/ui/Page";
import { StateBadge } from "~/ui/Status";
import { Table } from "~/ui/Table";
import { businessDate, Time } from "~/ui/time";
import { Progress } from "./Progress";

export function BackfillsPage() {
  const { t } = useTranslation();
  const backfills = useList("/api/backfills", {});
  return (
    <Page title={t("nav.backfills")}>
      <Loaded query={backfills}>
        {(rows) => (
          <Table
            label={t("nav.backfills")}
            rows={rows}
            more={backfills.more}
            empty={<Empty icon={History} title={t("backfill.none")} hint={t("backfill.noneHint")} />}
            columns={[
              {
                title: t("cause.backfill"),
                width: 62,
                cell: ({ id }) => (
                  <Link to="/backfills/$backfill" params={{ backfill: id }} className="link">
                    #{id}
                  </Link>
                ),
              },
              { title: t("field.workflow"), cell: (backfill) => <WorkflowLink to={backfill} /> },
              { title: t("backfill.dates"), cell: ({ from, to }) => `${businessDate(from)} – ${businessDate(to)}` },
              { title: t("common.state"), width: 100, cell: ({ state }) => <StateBadge state={state} /> },
              { title: t("backfill.progress"), width: 170, cell: ({ progress }) => <Progress progress={progress} /> },
              { title: t("runs.cause"), width: 80, cell: ({ actor }) => actor },
              { title: t("run.submitted"), width: 148, cell: ({ submitted }) => <Time value={submitted} /> },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
