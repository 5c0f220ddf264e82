import { Button, Checkbox, TextInput } from "@mantine/core";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { answer, api, rawBody } from "~/api/client";
import type { Schemas } from "~/api/types";
import { Notice, Problems } from "~/ui/Feedback";
import { FilePicker } from "~/ui/FilePicker";
import { type Closable, Dialog, FormDialog, type Values } from "~/ui/FormDialog";
import { Badge } from "~/ui/Status";

export function UploadDialog({ project, onClose }: Closable & { project: string }) {
  const { t } = useTranslation();
  const [file, setFile] = useState<File>();
  const [applied, setApplied] = useState<Schemas["Applied"]>();
  const title = t("upload.title");

  async function upload(value: Values) {
    if (!file) return;
    const query = {
      encoding: value("encoding") || undefined,
      force: value("force") !== "",
      prune: value("prune") !== "",
    };
    setApplied(
      await answer(
        api.POST("/api/projects/{project}/apply", { params: { path: { project }, query }, ...rawBody(file) }),
      ),
    );
    return false;
  }

  if (applied) {
    return (
      <Dialog title={title} size={560} onClose={onClose}>
        <div className="column">
          <Notice tone="good">{t("upload.done")}</Notice>
          {applied.warnings && (
            <Notice tone="warn">
              <Problems problems={applied.warnings} />
            </Notice>
          )}
          <ul className="card lines">
            {applied.workflows?.map(({ name, change, version }) => (
              <li key={name} className="row">
                <span className="grow clip">{name}</span>
                <span className="muted">v{version}</span>
                <Badge>{t(`change.${change}`)}</Badge>
              </li>
            ))}
          </ul>
          <Button variant="filled" ml="auto" data-autofocus onClick={onClose}>
            {t("common.done")}
          </Button>
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={title}
      action={t("upload.action")}
      size={560}
      disabled={!file}
      onSubmit={upload}
      onClose={onClose}
    >
      <FilePicker accept=".zip" label={t("upload.pick")} file={file} onChange={setFile} />
      <TextInput name="encoding" label={t("upload.encoding")} placeholder="gbk" />
      <Checkbox name="prune" label={t("upload.prune")} />
      <Checkbox name="force" label={t("upload.force")} />
    </FormDialog>
  );
}
