import { Button, TextInput } from "@mantine/core";
import { Gauge, Pencil, Plus, Trash2 } from "lucide-react";
import { useTranslation } from "react-i18next";
import { api } from "~/api/client";
import { useGet } from "~/api/queries";
import type { Schemas } from "~/api/types";
import { IconButton } from "~/ui/controls";
import { Empty, Loaded } from "~/ui/Feedback";
import { FormDialog, useDialog } from "~/ui/FormDialog";
import { RunLink } from "~/ui/links";
import { Page } from "~/ui/Page";
import { Meter } from "~/ui/Status";
import { Table } from "~/ui/Table";

export function PoolsPage() {
  const { t } = useTranslation();
  const { dialog, open, close } = useDialog();
  const pools = useGet("/api/pools", {}, { refetchInterval: 3000 });

  const edit = (pool?: Schemas["PoolStatus"]) =>
    open(
      <FormDialog
        title={pool?.name ?? t("pools.create")}
        action={t("common.save")}
        onClose={close}
        onSubmit={(value) =>
          api.PUT("/api/pools/{pool}", {
            params: { path: { pool: pool?.name ?? value("name") } },
            body: { size: Number(value("size")) },
          })
        }
      >
        {!pool && <TextInput name="name" label={t("field.name")} required data-autofocus />}
        <TextInput
          name="size"
          type="number"
          min={0}
          label={t("pools.slots")}
          description={t("pools.zero")}
          defaultValue={pool?.size ?? 4}
          required
        />
      </FormDialog>,
    );
  const remove = (pool: string) =>
    open(
      <FormDialog
        title={t("common.deleteName", { name: pool })}
        action={t("common.delete")}
        danger
        onClose={close}
        onSubmit={() => api.DELETE("/api/pools/{pool}", { params: { path: { pool } } })}
      />,
    );

  return (
    <Page
      title={t("nav.pools")}
      actions={
        <Button variant="filled" leftSection={<Plus />} onClick={() => edit()}>
          {t("pools.create")}
        </Button>
      }
    >
      <Loaded query={pools}>
        {(rows) => (
          <Table
            label={t("nav.pools")}
            rows={rows ?? []}
            empty={<Empty icon={Gauge} title={t("pools.none")} hint={t("pools.hint")} />}
            columns={[
              { title: t("field.name"), cell: (pool) => pool.name },
              { title: t("pools.slots"), width: 220, cell: (pool) => <Meter used={pool.used} of={pool.size} /> },
              { title: t("state.waiting"), width: 80, cell: (pool) => pool.waiting },
              {
                title: t("pools.holders"),
                share: 2,
                cell: (pool) => (
                  <span className="row">
                    {pool.holders?.slice(0, 10).map((id) => (
                      <RunLink key={[id.run, id.task, id.shard].join()} run={id.run} task={id.task} />
                    ))}
                  </span>
                ),
              },
              {
                title: t("common.actions"),
                head: null,
                width: 64,
                end: true,
                cell: (pool) => (
                  <span className="row">
                    <IconButton icon={Pencil} label={t("common.edit")} onClick={() => edit(pool)} />
                    <IconButton icon={Trash2} label={t("common.delete")} onClick={() => remove(pool.name)} />
                  </span>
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
