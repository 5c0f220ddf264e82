import { Link } from "@tanstack/react-router";
import type { Ref } from "~/api/types";

export function WorkflowLink({ to: { project, workflow } }: { to: Ref }) {
  return (
    <Link to="/projects/$project/workflows/$workflow" params={{ project, workflow }}>
      <span className="muted">{project} / </span>
      {workflow}
    </Link>
  );
}

export function RunLink({ run, task }: { run: number; task?: string }) {
  return (
    <Link to="/runs/$run" params={{ run }} search={{ task }} className="link">
      #{run}
      {task && ` ${task}`}
    </Link>
  );
}
