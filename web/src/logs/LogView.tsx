import "./logs.css";
import { Switch } from "@mantine/core";
import { useElementSize, useMergedRef } from "@mantine/hooks";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowUpToLine, Download } from "lucide-react";
import { useLayoutEffect, useMemo, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import type { Attempt } from "~/api/types";
import { formatBytes } from "~/ui/bytes";
import { IconButton } from "~/ui/controls";
import { Failure } from "~/ui/Feedback";
import { LogFile, literally } from "./LogFile";
import { LogSearch } from "./LogSearch";
import { type Row, rowsOf } from "./rows";
import { useLogWindow } from "./useLogWindow";

const rowHeight = 19;
const characterWidth = 7.25;
const near = 40 * rowHeight;

export function LogView({ attempt }: { attempt: Attempt }) {
  const { t } = useTranslation();
  const [file] = useState(() => new LogFile(attempt));
  const [following, setFollowing] = useState(true);
  const [nearStart, setNearStart] = useState(false);
  const [nearEnd, setNearEnd] = useState(false);
  const [sought, setSought] = useState("");
  const { size, chunks, jumpTo, error, retry } = useLogWindow(file, attempt.state === "running", {
    nearStart,
    nearEnd,
    following,
  });

  const scroller = useRef<HTMLDivElement>(null);
  const { ref: measure, width, height } = useElementSize();
  const ref = useMergedRef(scroller, measure);
  const columns = Math.max(Math.floor(width / characterWidth), 40);
  const rows = useMemo(() => chunks?.flatMap((chunk) => rowsOf(chunk, columns)) ?? [], [chunks, columns]);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 15,
  });

  // The row at the top stays there while chunks come and go around it.
  const top = useRef<{ key?: string; hidden: number }>({ hidden: 0 });
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box || !height) return;
    box.scrollTop = following
      ? box.scrollHeight
      : Math.max(
          rows.findIndex(({ key }) => key === top.current.key),
          0,
        ) *
          rowHeight +
        top.current.hidden;
    box.dispatchEvent(new Event("scroll"));
  }, [rows, following, height]);

  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement) {
    const below = scrollHeight - scrollTop - clientHeight;
    top.current = { key: rows[Math.floor(scrollTop / rowHeight)]?.key, hidden: scrollTop % rowHeight };
    setNearStart(scrollTop < near);
    setNearEnd(below < near);
    if (below > rowHeight) setFollowing(false);
  }
  function goTo(offset: number) {
    setFollowing(false);
    jumpTo(offset, () => {
      top.current = { hidden: 0 };
    });
  }

  return (
    <>
      <div className="bar row">
        <LogSearch file={file} size={size ?? 0} text={sought} onText={setSought} onFound={goTo} />
        <span className="push muted">{size !== undefined && formatBytes(size)}</span>
        <Switch label={t("log.follow")} checked={following} onChange={(event) => setFollowing(event.target.checked)} />
        <IconButton icon={ArrowUpToLine} label={t("log.start")} onClick={() => goTo(0)} />
        <a
          href={file.url}
          download={`${attempt.run}-${attempt.task}-${attempt.number}.log`}
          className="row muted"
          title={t("common.download")}
          aria-label={t("common.download")}
        >
          <Download />
        </a>
      </div>
      {error && (
        <div className="padded">
          <Failure error={error} retry={retry} />
        </div>
      )}
      <div
        ref={ref}
        role="log"
        aria-live="off"
        aria-label={t("log.title")}
        tabIndex={0}
        className="log mono"
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        {size === 0 && <p className="muted">{t("log.empty")}</p>}
        <div style={{ height: rows.length * rowHeight, paddingTop: virtual.getVirtualItems()[0]?.start }}>
          {virtual
            .getVirtualItems()
            .map(({ index }) => rows[index] && <Line key={rows[index].key} row={rows[index]} sought={sought} />)}
        </div>
      </div>
    </>
  );
}

function Line({ row, sought }: { row: Row; sought: string }) {
  const marked = (text: string) =>
    sought ? text.split(literally(sought)).map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part)) : text;
  return (
    <p>
      {row.spans.map(({ text, className }, i) => (
        <span key={i} className={className}>
          {marked(text)}
        </span>
      ))}
    </p>
  );
}
