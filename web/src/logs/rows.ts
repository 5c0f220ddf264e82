import Anser from "anser";
import type { Chunk } from "./LogFile";

export interface Row {
  key: string;
  spans: { text: string; className: string }[];
}

/** Breaks a chunk into rows of at most so many characters. Escape codes become class names, and never markup. */
export function rowsOf(chunk: Chunk, columns: number): Row[] {
  const rows: Row[] = [];
  let spans: Row["spans"] = [];
  let width = 0;
  function endRow() {
    rows.push({ key: `${chunk.from}:${rows.length}`, spans });
    [spans, width] = [[], 0];
  }
  for (const { content, fg, decorations } of Anser.ansiToJson(chunk.text.replace(/\r\n?/g, "\n"), {
    use_classes: true,
    remove_empty: true,
  })) {
    const className = [fg?.replace("-bright", ""), ...decorations.map((name) => `ansi-${name}`)].join(" ").trim();
    content.split("\n").forEach((line, i) => {
      if (i > 0) endRow();
      for (let at = 0; at < line.length; ) {
        if (width >= columns) endRow();
        let end = Math.min(at + columns - width, line.length);
        if ((line.codePointAt(end - 1) ?? 0) > 0xffff) end++; // it takes two units
        spans.push({ text: line.slice(at, end), className });
        [width, at] = [width + end - at, end];
      }
    });
  }
  if (spans.length > 0) endRow();
  return rows;
}
