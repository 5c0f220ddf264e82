import { Checkbox, NativeSelect, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { answer, api, newKey } from "~/api/client";
import { useGet } from "~/api/queries";
import type { Ref, Schemas } from "~/api/types";
import { Loaded } from "~/ui/Feedback";
import { type Closable, FormDialog } from "~/ui/FormDialog";
import { ParamInputs, readParams } from "~/workflows/ParamInputs";
import { useWorkflowZone } from "~/workflows/useWorkflowZone";
import { ItemTable } from "./ItemTable";

const route = "/api/projects/{project}/workflows/{workflow}";

type Request = Schemas["BackfillRequest"];

export function BackfillDialog({ path, initial, onClose }: Closable & { path: Ref; initial?: Partial<Request> }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const definition = useGet(route, { path }).data?.definition;
  const zone = useWorkflowZone(path, definition);
  const [request, setRequest] = useState<Request>({ from: "", to: "", ...initial });
  const set = (change: Partial<Request>) => setRequest({ ...request, ...change });
  const [onlyMark, setOnlyMark] = useState(false);
  const [key] = useState(newKey);
  const { from, to } = request;
  const hasRange = Boolean(from && to);
  const plan = useQuery({
    queryKey: ["plan", path, request],
    queryFn: () => answer(api.POST(`${route}/backfills/plan`, { params: { path }, body: request })),
    enabled: hasRange,
  });
  const dateType = definition?.date?.period === "hour" ? "datetime-local" : "date";

  return (
    <FormDialog
      title={t("backfill.of", { name: path.workflow })}
      action={onlyMark ? t("run.mark") : t("backfill.start")}
      size={980}
      disabled={!hasRange || (!onlyMark && plan.data?.progress.pending === 0)}
      onClose={onClose}
      onSubmit={async (value) => {
        if (onlyMark) return api.POST(`${route}/dates/mark`, { params: { path }, body: { from, to } });
        const body = { ...request, key, params: readParams(definition?.params, value) };
        const { id } = await answer(api.POST(`${route}/backfills`, { params: { path }, body }));
        await navigate({ to: "/backfills/$backfill", params: { backfill: id } });
      }}
    >
      <div className="split" style={{ gap: 20 }}>
        <div className="column" style={{ flex: "0 0 320px" }}>
          <div className={dateType === "date" ? "pair" : "column"}>
            <TextInput
              type={dateType}
              label={t("common.from")}
              value={from}
              onChange={(event) => set({ from: event.target.value })}
              required
              data-autofocus
            />
            <TextInput
              type={dateType}
              label={t("common.to")}
              value={to}
              onChange={(event) => set({ to: event.target.value })}
              required
            />
          </div>
          <p className="muted">{t("backfill.zone", { zone })}</p>
          <Checkbox
            label={t("backfill.mark")}
            checked={onlyMark}
            onChange={(event) => setOnlyMark(event.target.checked)}
          />
          {!onlyMark && (
            <>
              <Checkbox
                label={t("backfill.rerun")}
                checked={request.rerun ?? false}
                onChange={(event) => set({ rerun: event.target.checked })}
              />
              <Checkbox
                label={t("backfill.downstream")}
                checked={request.downstream ?? false}
                onChange={(event) => set({ downstream: event.target.checked })}
              />
              <div className="pair">
                <NativeSelect
                  label={t("backfill.fromTask")}
                  data={[{ value: "", label: t("start.all") }, ...(definition?.tasks?.map(({ name }) => name) ?? [])]}
                  value={request.from_task ?? ""}
                  onChange={(event) => set({ from_task: event.target.value || undefined })}
                />
                <TextInput
                  type="number"
                  min={1}
                  label={t("backfill.parallel")}
                  placeholder={t("form.default")}
                  onChange={(event) => set({ parallel: Number(event.target.value) || undefined })}
                />
              </div>
              <ParamInputs params={definition?.params} />
            </>
          )}
        </div>
        <div className="column grow" style={{ height: 380 }}>
          {hasRange && !onlyMark ? (
            <Loaded query={plan}>
              {({ items, progress }) => (
                <>
                  <h3>{t("backfill.plan", progress)}</h3>
                  <ItemTable items={items ?? []} />
                </>
              )}
            </Loaded>
          ) : (
            <p className="card grow empty muted" style={{ margin: 0, justifyContent: "center" }}>
              {onlyMark ? t("backfill.nothingRuns") : t("backfill.choose")}
            </p>
          )}
        </div>
      </div>
    </FormDialog>
  );
}
