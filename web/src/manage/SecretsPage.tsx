import { Button } from "@mantine/core";
import { type LucideIcon, Pencil, Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { answer, api } from "~/api/client";
import { act, useGet } from "~/api/queries";
import type { Schemas } from "~/api/types";
import { IconButton } from "~/ui/controls";
import { Empty, Loaded } from "~/ui/Feedback";
import { FormDialog, useDialog } from "~/ui/FormDialog";
import { Page } from "~/ui/Page";
import { Badge } from "~/ui/Status";
import { Table } from "~/ui/Table";
import { toast } from "~/ui/Toasts";
import { Time } from "~/ui/time";

export type Secret = Schemas["Secret"];

interface Props {
  route: "/api/sources" | "/api/channels";
  title: string;
  add: string;
  hint: string;
  icon: LucideIcon;
  editor: (close: () => void, all: Secret[], secret?: Secret) => ReactNode;
}

/** Sources and channels are alike: named URLs whose secrets the server never returns. */
export function SecretsPage({ route, title, add, hint, icon, editor }: Props) {
  const { t } = useTranslation();
  const { dialog, open, close } = useDialog();
  const secrets = useGet(route, {});
  const edit = (secret?: Secret) => open(editor(close, secrets.data ?? [], secret));
  const remove = (name: string) =>
    open(
      <FormDialog
        title={t("common.deleteName", { name })}
        action={t("common.delete")}
        danger
        onClose={close}
        onSubmit={() => api.DELETE(`${route}/{name}`, { params: { path: { name } } })}
      />,
    );
  async function test(name: string) {
    toast(t("secrets.testing", { name }), "busy");
    const { ok, message } = await answer(api.POST(`${route}/{name}/test`, { params: { path: { name } }, body: {} }));
    toast(`${name}: ${message}`, ok ? "good" : "bad");
  }
  return (
    <Page
      title={title}
      actions={
        <Button variant="filled" leftSection={<Plus />} onClick={() => edit()}>
          {add}
        </Button>
      }
    >
      <Loaded query={secrets}>
        {(rows) => (
          <Table
            label={title}
            rows={rows ?? []}
            empty={<Empty icon={icon} title={t("secrets.none")} hint={hint} />}
            columns={[
              { title: t("field.name"), cell: ({ name }) => name },
              { title: t("secrets.kind"), width: 90, cell: ({ kind }) => <Badge>{kind}</Badge> },
              { title: "URL", share: 3, cell: ({ url }) => <code title={url}>{url}</code> },
              { title: t("common.changed"), width: 148, cell: ({ updated }) => <Time value={updated} /> },
              {
                title: t("common.actions"),
                head: null,
                width: 120,
                end: true,
                cell: (secret) => (
                  <span className="row">
                    <Button size="compact-xs" onClick={() => act(test(secret.name))}>
                      {t("secrets.test")}
                    </Button>
                    <IconButton icon={Pencil} label={t("common.edit")} onClick={() => edit(secret)} />
                    <IconButton icon={Trash2} label={t("common.delete")} onClick={() => remove(secret.name)} />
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
