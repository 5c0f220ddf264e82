import { Button } from "@mantine/core";
import { Server } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api } from "~/api/client";
import { useGet } from "~/api/queries";
import { Empty, Loaded } from "~/ui/Feedback";
import { FormDialog, useDialog } from "~/ui/FormDialog";
import { Page } from "~/ui/Page";
import { Badge, Meter } from "~/ui/Status";
import { Table } from "~/ui/Table";

export function WorkersPage() {
  const { t } = useTranslation();
  const { dialog, open, close } = useDialog();
  const workers = useGet("/api/workers", {}, { refetchInterval: 3000 });
  const gone = t("workers.gone");
  const declareGone = (worker: string) =>
    open(
      <FormDialog
        title={worker}
        action={gone}
        danger
        onClose={close}
        onSubmit={() => api.POST("/api/workers/{worker}/gone", { params: { path: { worker } } })}
      >
        {t("workers.goneHint")}
      </FormDialog>,
    );
  return (
    <Page title={t("nav.workers")}>
      <Loaded query={workers}>
        {(rows) => (
          <Table
            label={t("nav.workers")}
            rows={rows ?? []}
            empty={<Empty icon={Server} title={t("workers.none")} hint={t("workers.hint")} />}
            columns={[
              { title: t("field.name"), min: 280, cell: (worker) => <code>{worker.id}</code> },
              {
                title: t("common.state"),
                width: 120,
                cell: (worker) =>
                  worker.in_touch ? (
                    <Badge tone="good">{t("workers.inTouch")}</Badge>
                  ) : (
                    <Badge tone="bad">{t("workers.silent")}</Badge>
                  ),
              },
              {
                title: t("pools.slots"),
                width: 220,
                cell: (worker) => <Meter used={worker.running} of={worker.slots} />,
              },
              {
                title: t("common.actions"),
                head: null,
                share: 2,
                end: true,
                cell: (worker) =>
                  !worker.in_touch && (
                    <Button size="compact-xs" onClick={() => declareGone(worker.id)}>
                      {gone}
                    </Button>
                  ),
              },
            ]}
          />
        )}
      </Loaded>
      {dialog}
    </Page>
  );
}
