import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { type Chunk, chunkSize, type LogFile } from "./LogFile";

const keptChunks = 5;
const pollPause = 500;

/** Where the reader is: near which ends of the window, and whether following the log's. */
export interface Reading {
  nearStart: boolean;
  nearEnd: boolean;
  following: boolean;
}

/** Holds a few adjacent chunks of a log, and moves them along as they are read. */
export function useLogWindow(file: LogFile, running: boolean, { nearStart, nearEnd, following }: Reading) {
  const measured = useQuery({
    queryKey: ["log", file.url, running],
    queryFn: () => file.size(),
    refetchInterval: running && pollPause,
    placeholderData: (last) => last,
    staleTime: 0,
    gcTime: 0,
  });
  const size = measured.data;
  const [chunks, setChunks] = useState<Chunk[]>();
  const [error, setError] = useState<Error | null>(null);
  const jumps = useRef(0);

  useEffect(() => {
    if (size === undefined || error) return;
    const first = chunks?.[0];
    const last = chunks?.at(-1);
    async function next(end: number) {
      if (!chunks || !first || !last || (following && end - last.to > chunkSize)) return [await file.chunkBefore(end)];
      if (last.to < end && (following || nearEnd)) {
        // A short chunk ended where the log then did, perhaps within a line.
        const regrows = last.to - last.from < chunkSize / 2;
        const grown = await file.chunkFrom(regrows ? last.from : last.to, end);
        const kept =
          grown.to > last.to
            ? [...(regrows ? chunks.slice(0, -1) : chunks), grown]
            : [...chunks, await file.chunkFrom(last.to, end)];
        return kept.slice(-keptChunks);
      }
      if (first.from > 0 && nearStart && (!following || chunks.length < keptChunks))
        return [await file.chunkBefore(first.from), ...chunks].slice(0, keptChunks);
    }
    let wanted = true;
    const jump = jumps.current;
    next(size).then((moved) => moved && wanted && jump === jumps.current && setChunks(moved), setError);
    return () => {
      wanted = false;
    };
  }, [file, size, chunks, error, nearStart, nearEnd, following]);

  /** Starts the window at the line that holds an offset. */
  async function jumpTo(offset: number, onArrive: () => void) {
    const jump = ++jumps.current;
    try {
      const chunk = await file.chunkFrom(await file.lineStart(offset), size ?? 0);
      if (jump !== jumps.current) return;
      jumps.current++; // what was being read meanwhile belongs to the old window
      onArrive();
      setChunks([chunk]);
    } catch (failure) {
      setError(failure as Error);
    }
  }
  const retry = () => measured.refetch().then(() => setError(null));
  return { size, chunks, jumpTo, error: error ?? measured.error, retry };
}
