import { createContext, use } from "react";
import type { Ref, WorkflowDetail } from "~/api/types";

export const CurrentWorkflow = createContext<{ path: Ref; workflow: WorkflowDetail }>(undefined as never);

/** For the tabs of a workflow's page, which are shown once its latest version is loaded. */
export const useWorkflow = () => use(CurrentWorkflow);
