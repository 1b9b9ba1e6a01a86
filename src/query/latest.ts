import { textMember } from "../std/json.ts";
import type { Entry } from "../log/line.ts";
import type { LogSource } from "../log/source.ts";
import { type Call, executionOf, type Row } from "./call.ts";
import type { ChainCheck } from "./chain_check.ts";
import type { Filter } from "./filter.ts";
import { MAX_OPEN } from "./follower.ts";
import { addRow, beginCall } from "./join.ts";
import { entryOf, type Line, linesBackward } from "./lines.ts";

/** A place between two calls, from which to read further back. */
export interface Mark {
  /** The calls that began before this position are still to come. */
  readonly before: number;
  /** They have no rows past this one. */
  readonly from: number;
}

/** An intent does not name the approval before it, but is written next to it. */
const NEIGHBOURHOOD = 8;

interface Gathering {
  /** Last first. */
  readonly rows: Row[];
  readonly end: number;
  /** How many rows had been read when its first was met. */
  firstSeen: number | undefined;
}

/** Reads a log from its end. A call's later rows come first, so it is whole as soon as its first row is met. */
export class BackwardReader {
  /** The log's last line, once it was read. */
  last: Line | undefined;
  readonly #source: LogSource;
  readonly #check: ChainCheck;
  readonly #filter: Filter;
  readonly #mark: Mark;
  readonly #gathering = new Map<string, Gathering>();
  /** Whole calls that are not yet given, last first. */
  readonly #whole: Gathering[] = [];
  #position: number;
  #rows = 0;
  #earliest: Entry | undefined;

  constructor(source: LogSource, check: ChainCheck, filter: Filter, mark: Mark) {
    this.#source = source;
    this.#check = check;
    this.#filter = filter;
    this.#mark = mark;
    this.#position = mark.from;
  }

  /** The time after which no call that is still to come began. */
  get reached(): number | undefined {
    const entry = this.#whole[0]?.rows.at(-1)?.entry ?? this.#earliest;
    return Date.parse(textMember(entry?.row, "completedAt") ?? "") || undefined;
  }

  /** Where another reader would go on after all that was given, and give `kept` again. */
  mark(kept?: Call): Mark {
    let before = Math.min(this.#mark.before, this.#position);
    for (const { rows } of this.#whole) before = Math.max(before, Math.min(this.#mark.before, rows.at(-1)?.end ?? 0));
    let from = before;
    for (const { end } of this.#gathering.values()) from = Math.max(from, end);
    if (!kept) return { before, from };
    return { before: Math.max(before, kept.places[0]?.[1] ?? 0), from: Math.max(from, kept.places.at(-1)?.[1] ?? 0) };
  }

  /** The wanted calls, last first. Between them it gives undefined after each batch that moved the mark. */
  async *calls(): AsyncGenerator<Call | undefined> {
    for await (const batch of linesBackward(this.#source, this.#mark.from)) {
      for (const line of batch) {
        this.last ??= line;
        const signed = await this.#check.backward(line);
        const entry = entryOf(line);
        this.#position = line.start;
        if (entry) this.#take({ entry, start: line.start, end: line.end, signed });
        while (this.#rows - (this.#whole[0]?.firstSeen ?? Infinity) >= NEIGHBOURHOOD) {
          const call = this.#give();
          if (call) yield call;
        }
      }
      if (this.#position > 0 && this.mark().before < this.#mark.before) yield undefined;
    }
    // What is left has lost its first row, to an archive or to an editor.
    for (const gathering of this.#gathering.values()) this.#finish(gathering);
    this.#whole.sort((a, b) => (b.rows.at(-1)?.start ?? 0) - (a.rows.at(-1)?.start ?? 0));
    while (this.#whole.length > 0) {
      const call = this.#give();
      if (call) yield call;
    }
  }

  #take(row: Row): void {
    this.#rows++;
    this.#earliest = row.entry;
    const id = executionOf(row.entry);
    let gathering = this.#gathering.get(id);
    if (!gathering) {
      if (!this.#filter.admits(row.entry)) return;
      this.#gathering.set(id, gathering = { rows: [], end: row.end, firstSeen: undefined });
    }
    gathering.rows.push(row);
    if (gathering.firstSeen !== undefined) this.#whole.splice(this.#whole.indexOf(gathering), 1);
    gathering.firstSeen = undefined;
    if (!row.entry.row.priorAuditId || this.#gathering.size > MAX_OPEN) this.#finish(gathering);
  }

  #finish(gathering: Gathering): void {
    if (gathering.firstSeen !== undefined) return;
    gathering.firstSeen = this.#rows;
    this.#whole.push(gathering);
  }

  #give(): Call | undefined {
    const [first, ...later] = this.#whole.shift()?.rows.toReversed() ?? [];
    if (!first) return undefined;
    this.#gathering.delete(executionOf(first.entry));
    if (first.start >= this.#mark.before) return undefined;
    const call = beginCall(this.#source.name, first);
    for (const row of later) addRow(call, row);
    return this.#filter.matches(call) ? call : undefined;
  }
}

/** The call that a row continues, as it stood before that row. Undefined if the log holds no earlier row of it. */
export async function callBefore(
  source: LogSource,
  check: ChainCheck,
  filter: Filter,
  { entry, start }: Row,
): Promise<Call | undefined> {
  for await (const call of new BackwardReader(source, check, filter, { before: start, from: start }).calls()) {
    if (call?.executionId === executionOf(entry)) return call;
  }
  return undefined;
}

export interface Found {
  /** Last first. */
  readonly calls: Call[];
  /** One for each reader. Undefined once all have reached their log's start. */
  readonly marks: Mark[] | undefined;
  /** No call that began after this time is still to come. */
  readonly reached: number | undefined;
}

/** The latest calls of several logs together. `goOn` is asked between batches of lines, and may end the search. */
export async function latestCalls(
  readers: readonly BackwardReader[],
  limit: number,
  goOn: () => Promise<boolean> = () => Promise.resolve(true),
): Promise<Found> {
  const lanes = readers.map((reader) => ({ reader, run: reader.calls(), next: undefined as Call | undefined }));
  const time = ({ next, reader }: typeof lanes[number]): number => next?.at ?? reader.reached ?? Infinity;
  const calls: Call[] = [];
  try {
    for (let live = lanes; live.length > 0;) {
      const lane = live.reduce((a, b) => time(b) > time(a) ? b : a);
      const full = lane.next !== undefined && calls.length === limit;
      if (!full) {
        if (lane.next) calls.push(lane.next);
        const step = await lane.run.next();
        lane.next = step.done ? undefined : step.value;
        if (step.done) live = live.filter((other) => other !== lane);
        if (step.done || step.value || (calls.length < limit && await goOn())) continue;
      }
      const reached = Math.max(...live.map(time));
      const marks = lanes.map(({ reader, next }) => reader.mark(next));
      return { calls, marks, reached: Number.isFinite(reached) ? reached : undefined };
    }
    return { calls, marks: undefined, reached: undefined };
  } finally {
    for (const { run } of lanes) await run.return(undefined);
  }
}
