import { Link } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import type { Run, State } from "~/api/types";
import { looks } from "~/ui/Status";
import { businessDate, lengthOf, type Span, useDurationFormat } from "~/ui/time";

interface Props {
  title: string;
  task?: string;
  points: { run: Run; span?: Span & { state: State } }[];
}

export function Trend({ title, task, points }: Props) {
  const { t } = useTranslation();
  const format = useDurationFormat();
  const bars = points.map(({ run, span }) => ({
    run,
    state: span?.state ?? "pending",
    length: lengthOf(span ?? {}, Date.now()),
  }));
  const longest = Math.max(1, ...bars.map(({ length }) => length));
  const successes = bars
    .filter(({ state }) => state === "succeeded")
    .map(({ length }) => length)
    .toSorted((a, b) => a - b);
  const median = successes[successes.length >> 1];
  return (
    <section className="card">
      <div className="bar row">
        <h2>{t("runs.duration")}</h2>
        <span className="muted clip">{title}</span>
        {median !== undefined && <span className="push muted">{t("history.median", { length: format(median) })}</span>}
      </div>
      <div className="trend">
        <div className="trend-axis muted">
          <span>{format(longest)}</span>
          <span>{format(longest / 2)}</span>
          <span>0</span>
        </div>
        <div className="cells trend-bars">
          {bars.map(({ run, state, length }) => {
            const label = `#${run.id} · ${businessDate(run.date)} · ${format(length)}`;
            return (
              <Link
                key={run.id}
                to="/runs/$run"
                params={{ run: run.id }}
                search={{ task }}
                title={label}
                aria-label={label}
                data-tone={looks[state].tone}
                style={{ height: `${(100 * length) / longest}%` }}
              />
            );
          })}
        </div>
      </div>
    </section>
  );
}
