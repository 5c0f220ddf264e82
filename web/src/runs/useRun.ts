import { useLive } from "~/api/live";
import { useGet } from "~/api/queries";
import type { Run } from "~/api/types";

export const hasEnded = ({ state }: Run) => state === "succeeded" || state === "failed" || state === "cancelled";

/** A run with its tasks, which stays up to date. */
export function useRun(run: number) {
  const query = useGet("/api/runs/{run}", { path: { run } });
  useLive(run);
  return query;
}
