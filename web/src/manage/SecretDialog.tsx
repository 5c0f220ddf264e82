import { Button, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { answer, api } from "~/api/client";
import { Failure, Notice } from "~/ui/Feedback";
import { type Closable, FormDialog } from "~/ui/FormDialog";
import type { Secret } from "./SecretsPage";

export interface Editing extends Closable {
  all: Secret[];
  secret?: Secret;
}

interface Props extends Editing {
  route: "/api/sources/{name}" | "/api/channels/{name}";
  add: string;
  testLabel: string;
  /** What the children's inputs add up to. */
  body: { url: string; to?: string[] };
  children: ReactNode;
}

export function SecretDialog({ route, add, testLabel, body, all, secret, children, onClose }: Props) {
  const { t } = useTranslation();
  const [name, setName] = useState(secret?.name ?? "");
  const params = { path: { name } };
  const taken = !secret && all.some((other) => other.name === name);
  const test = useMutation({ mutationFn: () => answer(api.POST(`${route}/test`, { params, body })) });
  return (
    <FormDialog
      title={secret?.name ?? add}
      action={t("common.save")}
      size={540}
      disabled={taken}
      onClose={onClose}
      extra={
        <Button disabled={!name} loading={test.isPending} onClick={() => test.mutate()}>
          {testLabel}
        </Button>
      }
      onSubmit={() => api.PUT(route, { params, body: { url: body.url } })}
    >
      {!secret && (
        <TextInput
          label={t("field.name")}
          value={name}
          error={taken && t("form.taken")}
          onChange={(event) => setName(event.target.value)}
          required
          data-autofocus
        />
      )}
      {children}
      {secret && <p className="muted">{t("secrets.kept")}</p>}
      {test.error && <Failure error={test.error} />}
      {test.data && <Notice tone={test.data.ok ? "good" : "bad"}>{test.data.message}</Notice>}
    </FormDialog>
  );
}
