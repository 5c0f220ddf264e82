import { useTranslation } from "react-i18next";
import type { Workflow } from "~/api/types";
import { Badge } from "~/ui/Status";

export function ReleaseBadge({ workflow: { enabled, archived, released, latest } }: { workflow: Workflow }) {
  const { t } = useTranslation();
  if (archived) return <Badge tone="bad">{t("change.deleted")}</Badge>;
  if (!enabled) return <Badge tone="warn">{t("workflow.disabled")}</Badge>;
  if (!released) return <Badge>{t("workflow.offline")}</Badge>;
  if (released < latest) return <Badge tone="busy">{t("workflow.behind", { released, latest })}</Badge>;
  return <Badge tone="good">{t("workflow.released", { released })}</Badge>;
}
