import { useGet } from "~/api/queries";
import type { Ref, Schemas } from "~/api/types";

/** The zone of a workflow's business dates. */
export function useWorkflowZone({ project }: Ref, definition?: Schemas["Definition"]) {
  const settings = useGet("/api/projects/{project}", { path: { project } }).data?.settings;
  return definition?.timezone ?? definition?.schedule?.[0]?.timezone ?? settings?.timezone ?? "UTC";
}
