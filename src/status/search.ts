import { textMember } from "../std/json.ts";
import type { Call, Row } from "../query/call.ts";
import { ChainCheck, type Keys } from "../query/chain_check.ts";
import { FilterError } from "../query/filter.ts";
import { BackwardReader, latestCalls, type Mark } from "../query/latest.ts";
import { entryOf, linesForward } from "../query/lines.ts";
import { sizeOrAbsent } from "../query/log_size.ts";
import { isFault, parseLine } from "../log/line.ts";
import { type LogSource, MissingSegment } from "../log/source.ts";
import type { CallQuery } from "./call_query.ts";
import type { LogWatcher } from "./log_watcher.ts";
import type { Scheduler } from "./scheduler.ts";

/** A search that finds little ends after this long, with a cursor to go on from. */
const BUDGET_MS = 250;
const FINISHED: Mark = { before: 0, from: 0 };

export interface CallPage {
  /** Last first. */
  readonly calls: readonly Call[];
  /** Null once the start of every log is reached. */
  readonly next: string | null;
  /** The time back to which the logs were searched. */
  readonly reached: number | undefined;
  /** Each log's size when the search began. */
  readonly sizes: readonly number[];
}

interface SearchRequest {
  readonly query: CallQuery;
  readonly limit: number;
  readonly cursor: string | undefined;
}

/** One page of calls, read from the logs' ends. The cursor holds all state, so none is kept between requests. */
export async function search(
  watchers: readonly LogWatcher[],
  keys: Keys,
  scheduler: Scheduler,
  { query, limit, cursor }: SearchRequest,
): Promise<CallPage> {
  const given = cursor === undefined ? undefined : parseCursor(cursor, watchers.length);
  const logs = await Promise.all(watchers.map(async (watcher, at) => {
    const size = await sizeOrAbsent(watcher.source) ?? 0;
    // A log that appeared after the cursor was given has no part in that search.
    const mark = !query.includes(watcher) ? FINISHED : given ? given[at] ?? FINISHED : { before: size, from: size };
    if (mark.from > size) throw new FilterError("cursor is past the end of the log");
    const latest = watchers.length > 1 ? await timeBefore(watcher.source, mark.from) : undefined;
    return { size, reader: new LazyReader(watcher, keys, query, mark, latest) };
  }));
  const deadline = performance.now() + BUDGET_MS;
  const { calls, marks, reached } = await latestCalls(logs.map(({ reader }) => reader), limit, async () => {
    await scheduler.yieldIfDue();
    return performance.now() < deadline;
  });
  const next = marks?.map(({ before, from }) => `${before}-${from}`).join("_") ?? null;
  return { calls, reached, next, sizes: logs.map(({ size }) => size) };
}

/** A `BackwardReader` that reads nothing until the merge of the logs goes back as far as the time `latest`. */
class LazyReader {
  readonly #watcher: LogWatcher;
  readonly #keys: Keys;
  readonly #query: CallQuery;
  readonly #mark: Mark;
  readonly #latest: number | undefined;
  #reader: BackwardReader | undefined;

  constructor(watcher: LogWatcher, keys: Keys, query: CallQuery, mark: Mark, latest: number | undefined) {
    this.#watcher = watcher;
    this.#keys = keys;
    this.#query = query;
    this.#mark = mark;
    this.#latest = latest;
  }

  get reached(): number | undefined {
    return this.#reader?.reached ?? this.#latest;
  }

  mark(kept?: Call): Mark {
    return this.#reader?.mark(kept) ?? this.#mark;
  }

  async *calls(): AsyncGenerator<Call | undefined> {
    if (this.#mark.from === 0) return;
    const { source } = this.#watcher;
    const check = await ChainCheck.open(source, this.#keys);
    this.#reader = new BackwardReader(source, check, this.#query.filter, this.#mark);
    try {
      for await (const call of this.#reader.calls()) if (!call || await this.#query.accepts(call)) yield call;
    } finally {
      if (check.fault) this.#watcher.recheck();
    }
  }
}

/** The last answer for each log, since most logs of a fleet do not grow between two requests. */
const knownTimes = new WeakMap<LogSource, { readonly position: number; readonly time: number | undefined }>();

/** When the row that ends at `position` was written. Undefined if no valid row ends there. */
async function timeBefore(source: LogSource, position: number): Promise<number | undefined> {
  const known = knownTimes.get(source);
  if (known?.position === position || position === 0) return position === 0 ? undefined : known?.time;
  let time: number | undefined;
  try {
    for await (const [line] of source.backward(position)) {
      const entry = line && parseLine(line.bytes);
      if (entry && !isFault(entry)) time = Date.parse(textMember(entry.row, "completedAt") ?? "") || undefined;
      break;
    }
  } catch (error) {
    if (!(error instanceof MissingSegment)) throw error;
  }
  knownTimes.set(source, { position, time });
  return time;
}

function parseCursor(cursor: string, logs: number): Mark[] {
  const marks = parseSpans(cursor)?.map(([before, from]) => ({ before, from }));
  if (!marks || marks.length > logs) throw new FilterError("cursor is not one that this endpoint gave");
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
