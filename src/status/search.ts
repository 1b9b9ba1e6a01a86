import type { Call, Row } from "../query/call.ts";
import { ChainCheck, type Keys } from "../query/chain_check.ts";
import { type Filter, FilterError } from "../query/filter.ts";
import { BackwardReader, latestCalls, type Mark } from "../query/latest.ts";
import { entryOf, linesForward } from "../query/lines.ts";
import { sizeOrAbsent } from "../query/log_size.ts";
import type { LogSource } from "../log/source.ts";
import { TimeSlice } from "./time_slice.ts";
import type { LogWatcher } from "./log_watcher.ts";

/** A search that finds little ends after this long, with a cursor to go on from. */
const BUDGET_MS = 250;

export interface CallPage {
  /** Last first. */
  readonly calls: readonly Call[];
  /** Null once the start of every log is reached. */
  readonly next: string | null;
  /** The time back to which the logs were searched. */
  readonly reached: number | undefined;
}

/** One page of calls, read from the logs' ends. The cursor holds all state, so none is kept between requests. */
export async function search(
  watchers: readonly LogWatcher[],
  keys: Keys,
  filter: Filter,
  limit: number,
  cursor: string | undefined,
): Promise<CallPage> {
  const given = cursor === undefined ? undefined : parseCursor(cursor, watchers.length);
  const logs = await Promise.all(watchers.map(async (watcher, at) => {
    const size = await sizeOrAbsent(watcher.source) ?? 0;
    const mark = given?.[at] ?? { before: size, from: size };
    if (mark.from > size) throw new FilterError("cursor is past the end of the log");
    const check = await ChainCheck.open(watcher.source, keys);
    return { watcher, check, reader: new BackwardReader(watcher.source, check, filter, mark) };
  }));
  const slice = new TimeSlice(), deadline = performance.now() + BUDGET_MS;
  const { calls, marks, reached } = await latestCalls(logs.map(({ reader }) => reader), limit, async () => {
    await slice.yieldIfDue();
    return performance.now() < deadline;
  });
  for (const { watcher, check } of logs) if (check.fault) watcher.recheck();
  return { calls, reached, next: marks?.map(({ before, from }) => `${before}-${from}`).join("_") ?? null };
}

function parseCursor(cursor: string, logs: number): Mark[] {
  const marks = parseSpans(cursor)?.map(([before, from]) => ({ before, from }));
  if (marks?.length !== logs) throw new FilterError("cursor is not one that this endpoint gave");
  return marks;
}

/** Pairs of positions, written `0-120_120-250`. */
export function parseSpans(text: string): (readonly [number, number])[] | undefined {
  const spans = text.split("_").map((span) => /^(\d{1,15})-(\d{1,15})$/.exec(span))
    .map((match) => [Number(match?.[1]), Number(match?.[2])] as const);
  return spans.every(([start, end]) => start <= end) ? spans : undefined;
}

/** The row in each byte range, with its own signature checked. A range that holds no row is left out. */
export async function rowsAt(source: LogSource, keys: Keys, places: Call["places"]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [start, end] of places) {
    for await (const [line] of linesForward(source, start, end)) {
      if (!line) continue;
      const entry = entryOf(line);
      if (entry) rows.push({ entry, start, end, signed: await (await ChainCheck.open(source, keys)).forward(line) });
      break;
    }
  }
  return rows;
}
