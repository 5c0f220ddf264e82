import { TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import type { LogFile } from "./LogFile";

interface Props {
  file: LogFile;
  size: number;
  text: string;
  onText: (text: string) => void;
  onFound: (offset: number) => void;
}

/** Searches the whole log, from its start. Each Enter finds the next match. */
export function LogSearch({ file, size, text, onText, onFound }: Props) {
  const { t } = useTranslation();
  const [status, setStatus] = useState("");
  const next = useRef(0);
  const search = useRef<AbortController>(null);
  useEffect(() => () => search.current?.abort(), []);

  async function find() {
    search.current?.abort();
    search.current = new AbortController();
    const { signal } = search.current;
    try {
      const found = await file.find(text, next.current, size, signal, (offset) =>
        setStatus(`${Math.floor((100 * offset) / size)}%`),
      );
      if (found !== undefined) onFound(found);
      setStatus(found !== undefined ? "" : next.current ? t("log.noMore") : t("log.noMatch"));
      next.current = found === undefined ? 0 : found + new Blob([text]).size;
    } catch (error) {
      if (!signal.aborted) setStatus((error as Error).message);
    }
  }

  const label = t("log.search");
  return (
    <>
      <TextInput
        type="search"
        w={240}
        leftSection={<Search />}
        aria-label={label}
        placeholder={label}
        value={text}
        onKeyDown={(event) => event.key === "Enter" && text && find()}
        onChange={(event) => {
          search.current?.abort();
          next.current = 0;
          setStatus("");
          onText(event.target.value);
        }}
      />
      <span className="muted clip" role="status">
        {status}
      </span>
    </>
  );
}
