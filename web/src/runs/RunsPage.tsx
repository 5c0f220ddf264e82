import { Link, useSearch } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import type { Run } from "~/api/types";
import { Page } from "~/ui/Page";
import { RunTable } from "./RunTable";

const states: Record<string, Run["state"][]> = {
  executing: ["queued", "running", "paused"],
  finished: ["succeeded", "failed", "cancelled"],
  failed: ["failed"],
};

export function RunsPage() {
  const { t } = useTranslation();
  const { view } = useSearch({ from: "/shell/runs" });
  const tab = { to: "/runs", activeOptions: { explicitUndefined: true } } as const;
  return (
    <Page
      title={t("nav.runs")}
      tabs={
        <>
          <Link {...tab} search={{ view: undefined }}>
            {t("runs.executing")}
          </Link>
          <Link {...tab} search={{ view: "finished" }}>
            {t("runs.finished")}
          </Link>
          <Link {...tab} search={{ view: "failed" }}>
            {t("state.failed")}
          </Link>
        </>
      }
    >
      <RunTable key={view} query={{ state: states[view ?? "executing"] }} />
    </Page>
  );
}
