import { useTranslation } from "react-i18next";
import type { Schemas } from "~/api/types";
import { RunLink, WorkflowLink } from "~/ui/links";
import { StateBadge } from "~/ui/Status";
import { Aside, Table } from "~/ui/Table";
import { businessDate } from "~/ui/time";

export function ItemTable({ items, more }: { items: Schemas["BackfillItem"][]; more?: () => void }) {
  const { t } = useTranslation();
  return (
    <Table
      label={t("backfill.dates")}
      rows={items}
      more={more}
      columns={[
        { title: t("field.date"), width: 110, cell: ({ date }) => businessDate(date) },
        { title: t("field.workflow"), min: 170, cell: (item) => <WorkflowLink to={item} /> },
        { title: t("common.state"), width: 100, cell: ({ state }) => <StateBadge state={state} /> },
        {
          title: t("runs.one"),
          share: 3,
          cell: ({ run, reason }) => (
            <>
              {run && (
                <>
                  <RunLink run={run} />
                  &ensp;
                </>
              )}
              <Aside>{reason}</Aside>
            </>
          ),
        },
      ]}
    />
  );
}
