import { Link } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import type { Schemas } from "~/api/types";
import { RunLink, WorkflowLink } from "~/ui/links";
import { looks } from "~/ui/Status";
import { businessDate } from "~/ui/time";

const shownRuns = 8;

export function Trouble({ trouble: { cause, runs } }: { trouble: Schemas["Trouble"] }) {
  const { t } = useTranslation();
  return (
    <li className="column trouble">
      <p className="row">
        <strong className="clip">
          <WorkflowLink to={cause} />
        </strong>
        {cause.run && <RunLink run={cause.run} task={cause.task} />}
        <span className="push muted">{t("count.runs", { count: runs?.length ?? 0 })}</span>
      </p>
      <p className="prose">{cause.text}</p>
      {cause.advice && <p className="muted prose mono">{cause.advice}</p>}
      <p className="row chips">
        {runs?.slice(0, shownRuns).map((run) => (
          <Link
            key={run.id}
            to="/runs/$run"
            params={{ run: run.id }}
            className="badge"
            data-tone={looks[run.state].tone}
          >
            {run.workflow} · {businessDate(run.date)}
          </Link>
        ))}
        {runs && runs.length > shownRuns && <span className="muted">+{runs.length - shownRuns}</span>}
      </p>
    </li>
  );
}
