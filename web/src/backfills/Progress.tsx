import type { Schemas } from "~/api/types";
import { Meter } from "~/ui/Status";

export function Progress({
  progress: { succeeded, failed, held, pending, running },
}: {
  progress: Schemas["Progress"];
}) {
  return <Meter used={succeeded} of={succeeded + failed + held + pending + running} tone={failed ? "bad" : "good"} />;
}
