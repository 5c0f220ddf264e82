import "./diff.css";
import { structuredPatch } from "diff";
import { useMemo } from "react";

const tones: Record<string, string> = { "+": "good", "-": "bad" };

export function TextDiff({ before, after }: { before: string; after: string }) {
  const hunks = useMemo(() => structuredPatch("", "", before, after).hunks, [before, after]);
  return (
    <div className="diff mono">
      {hunks.map(({ newStart, lines }) => (
        <div key={newStart}>
          <p className="muted">@@ {newStart}</p>
          {lines.map((line, i) => (
            <p key={i} data-tone={tones[line.charAt(0)]}>
              {line}
            </p>
          ))}
        </div>
      ))}
    </div>
  );
}
