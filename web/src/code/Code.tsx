import "./code.css";
import { type ComponentProps, lazy, Suspense } from "react";

const CodeMirror = lazy(() => import("./CodeMirror"));

export type Language = "shell" | "sql" | "python" | "yaml";

const byExtension: Record<string, Language> = {
  sh: "shell",
  bash: "shell",
  sql: "sql",
  hql: "sql",
  py: "python",
  yaml: "yaml",
  yml: "yaml",
  flow: "yaml",
};

export const languageOfFile = (path: string) => byExtension[path.split(".").at(-1) ?? ""];

/** A code editor, which is fetched when first shown. With `fill` it takes the room of its flex parent. */
export function Code({ fill, ...rest }: ComponentProps<typeof CodeMirror> & { fill?: boolean }) {
  return (
    <div className="code" data-fill={fill}>
      <Suspense>
        <CodeMirror {...rest} />
      </Suspense>
    </div>
  );
}
