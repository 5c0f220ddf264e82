import { useWindowEvent } from "@mantine/hooks";
import { useRef } from "react";
import { asEntries } from "~/forms/values";
import type { Draft } from "./Draft";
import { copy, paste } from "./edits";

const isInText = ({ target }: Event) =>
  (target instanceof Element && target.closest("input, textarea, .code")) || getSelection()?.toString();

/** Copies and pastes tasks, also between workflows. Tell the result which are selected. */
export function useClipboard(draft: Draft) {
  const selection = useRef<string[]>([]);
  useWindowEvent("copy", (event) => {
    const { document } = draft.state;
    if (isInText(event) || !document || selection.current.length === 0) return;
    event.preventDefault();
    (event as ClipboardEvent).clipboardData?.setData("text/plain", copy(document, selection.current));
  });
  useWindowEvent("paste", (event) => {
    const { document } = draft.state;
    if (!isInText(event) && document)
      draft.edit(paste(document, parse((event as ClipboardEvent).clipboardData?.getData("text/plain"))));
  });
  return (names: string[]) => {
    selection.current = names;
  };
}

function parse(text = "") {
  try {
    return asEntries(JSON.parse(text));
  } catch {
    return {}; // it holds something other than tasks
  }
}
