import { Link } from "@tanstack/react-router";
import {
  Ban,
  Check,
  ChevronsRight,
  CircleDashed,
  Clock,
  Dot,
  Hourglass,
  LoaderCircle,
  type LucideIcon,
  OctagonMinus,
  Pause,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import type { Run, State } from "~/api/types";
import { businessDate } from "./time";

export type Tone = "good" | "bad" | "warn" | "busy" | "plain";

/** Each state has a shape as well as a colour. */
export const looks: Record<State, { tone: Tone; icon: LucideIcon }> = {
  pending: { tone: "plain", icon: CircleDashed },
  queued: { tone: "warn", icon: Clock },
  running: { tone: "busy", icon: LoaderCircle },
  waiting: { tone: "warn", icon: Hourglass },
  paused: { tone: "warn", icon: Pause },
  succeeded: { tone: "good", icon: Check },
  failed: { tone: "bad", icon: X },
  skipped: { tone: "plain", icon: ChevronsRight },
  blocked: { tone: "plain", icon: OctagonMinus },
  cancelled: { tone: "plain", icon: Ban },
  timed_out: { tone: "bad", icon: Clock },
  lost: { tone: "bad", icon: X },
  held: { tone: "warn", icon: Pause },
  missing: { tone: "warn", icon: CircleDashed },
  none: { tone: "plain", icon: Dot },
  overloaded: { tone: "warn", icon: Hourglass },
};

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function StateBadge({ state }: { state: State }) {
  const { t } = useTranslation();
  const { tone, icon: Icon } = looks[state];
  return (
    <Badge tone={tone}>
      <Icon />
      {t(`state.${state}`)}
    </Badge>
  );
}

/** A small link to a run, or to one of its tasks, that shows its state. */
export function RunSquare({ run, task }: { run: Run; task?: { name: string; state: State } }) {
  const { t } = useTranslation();
  const { state } = task ?? run;
  const { tone, icon: Icon } = looks[state];
  const label = `#${run.id} · ${businessDate(run.date)} · ${t(`state.${state}`)}`;
  return (
    <Link
      to="/runs/$run"
      params={{ run: run.id }}
      search={{ task: task?.name }}
      className="square"
      data-tone={tone}
      title={label}
      aria-label={label}
    >
      <Icon />
    </Link>
  );
}

export function Meter({ used, of, tone = used >= of ? "warn" : "busy" }: { used: number; of: number; tone?: Tone }) {
  return (
    <span className="row">
      <span className="meter" data-tone={tone}>
        <span style={{ width: `${(100 * used) / Math.max(of, 1)}%` }} />
      </span>
      <span style={{ minWidth: 56 }}>
        {used} / {of}
      </span>
    </span>
  );
}
