import { useParams } from "@tanstack/react-router";

export function useProjectPath(): { project: string } {
  return useParams({ from: "/shell/projects/$project" });
}
