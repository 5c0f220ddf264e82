import { useParams } from "@tanstack/react-router";
import { RunTable } from "./RunTable";

export function RunsTab() {
  const { project, workflow } = useParams({ strict: false });
  return <RunTable query={{ project, workflow }} />;
}
