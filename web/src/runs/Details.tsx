import { Link } from "@tanstack/react-router";
import { Fragment, type ReactNode } from "react";
import { useTranslation } from "react-i18next";
import type { Run } from "~/api/types";
import { RunLink } from "~/ui/links";
import { businessDate, Time } from "~/ui/time";

export function Details({ run }: { run: Run }) {
  const { t } = useTranslation();
  const facts: [string, ReactNode][] = [
    [t("runs.cause"), `${t(`cause.${run.cause}`)} · ${run.actor}`],
    [
      t("versions.one"),
      <Link
        key="version"
        to="/projects/$project/workflows/$workflow/versions"
        params={{ project: run.project, workflow: run.workflow }}
        search={{ version: run.version }}
        className="link"
      >
        v{run.version}
      </Link>,
    ],
    [t("field.date"), businessDate(run.date)],
    [t("run.stale"), run.stale && t("run.staleHint")],
    [t("run.logicalTime"), <Time key="logical" value={run.time} />],
    [t("run.submitted"), <Time key="submitted" value={run.submitted} />],
    [t("runs.started"), <Time key="started" value={run.started} />],
    [t("run.ended"), <Time key="ended" value={run.ended} />],
    [t("run.continues"), run.continues && <RunLink run={run.continues} />],
    [t("cause.call"), run.caller && <RunLink run={run.caller.run} task={run.caller.task} />],
    [t("field.priority"), run.priority],
    [
      t("field.params"),
      run.params && (
        <pre className="prose">
          {Object.entries(run.params)
            .map((entry) => entry.join(" = "))
            .join("\n")}
        </pre>
      ),
    ],
    [
      t("field.outputs"),
      run.outputs !== undefined && <pre className="prose">{JSON.stringify(run.outputs, null, 2)}</pre>,
    ],
  ];
  return (
    <dl className="card padded facts scroll">
      {facts.map(
        ([name, value]) =>
          value && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
