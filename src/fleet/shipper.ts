import { sleep } from "../std/async.ts";
import { LF } from "../std/lines.ts";
import { causeOf, count } from "../std/text.ts";
import { parseCheckpoint, truncated } from "../checkpoint/checkpoint.ts";
import { MissingSegment, readRange } from "../log/source.ts";
import type { PlacedLine } from "../log/read_backward.ts";
import { readBatches } from "./batches.ts";
import { compare, markAfter, type Pair } from "./compare.ts";
import { Alarm, type Mark, START, StoreError } from "./replica.ts";

interface ShipperSettings extends Pair {
  /** Resolves once all that the log held at the call is on disk, and a failed write would have been taken back. */
  readonly settle: () => Promise<void>;
  /** Whether a segment that is gone before it was shipped may be recorded as a gap. */
  readonly skipMissing: boolean;
  readonly warn: (message: string) => void;
}

const END = Number.MAX_SAFE_INTEGER;

/** Copies one log. It keeps nothing on disk: the store says where to go on, so any round may fail at any point. */
export class Shipper {
  readonly #settings: ShipperSettings;
  /** Up to here the log and its copy were last seen to agree. */
  #mark = START;
  #first: Mark | undefined;
  /** The log's line before the mark, by which a log that was swapped is noticed before anything is added to the copy. */
  #lastLine: PlacedLine | undefined;
  /** False while the copy may end elsewhere than at the mark. */
  #inStep = false;
  #checkpoint: string | undefined;

  constructor(settings: ShipperSettings) {
    this.#settings = settings;
  }

  /** The lines in the copy, and how many of them have come since the first look. */
  get progress(): { stored: number; added: number } {
    return { stored: this.#mark.lines, added: Math.max(0, this.#mark.lines - (this.#first ?? this.#mark).lines) };
  }

  /** Compares the whole log with its copy. */
  audit(): Promise<void> {
    return this.#catchUp(START);
  }

  /** Ships what the log holds now. With nothing new it does not use the store. Throws an `Alarm` at a mismatch. */
  async round(): Promise<void> {
    const { source } = this.#settings;
    if (!this.#inStep) await this.#catchUp(this.#mark);
    if (this.#lastLine && !await this.#holds(this.#lastLine).catch(() => false)) await this.audit();
    // Read first, it covers no line that this round leaves out. One that cannot be read must not hold up the lines.
    const checkpoint = source.checkpoint();
    await checkpoint.catch(() => undefined);
    const end = await this.#settledEnd();
    while (!await this.#send(end)) await this.#catchUp(this.#mark);
    const note = await checkpoint;
    if (note !== undefined && note !== this.#checkpoint) await this.#keep(note, end);
  }

  /** Takes up the copy's end, which another shipper, or a write whose answer was lost, may have moved. */
  async #catchUp(known: Mark): Promise<void> {
    const { source, witness, warn } = this.#settings;
    const tip = await witness.markBefore(END);
    try {
      await compare(this.#settings, tip.position > known.position || tip.digest === known.digest ? known : START, tip);
      this.#lastLine = await this.#lineBefore(tip.position);
    } catch (error) {
      throw asAlarm(error, tip);
    }
    if (tip.lines < this.#mark.lines) {
      warn(`the store has lost ${count(this.#mark.lines - tip.lines, "line")} of ${source.name}; sending them again`);
    }
    if (tip.digest !== this.#mark.digest || !this.#inStep) this.#checkpoint = undefined;
    this.#first ??= tip;
    this.#mark = tip;
    this.#inStep = true;
  }

  /** A line that a crash or a failed write could still undo would raise a false alarm later. No lock is taken. */
  async #settledEnd(): Promise<number> {
    const { source, settle } = this.#settings;
    for (;;) {
      const size = await source.size();
      if (size <= this.#mark.position) return size;
      const last = await this.#lineBefore(size);
      const end = last ? last.start + last.bytes.length : size;
      if (end <= this.#mark.position) return end;
      await settle();
      if (!last || await this.#holds(last)) return end;
    }
  }

  /** False if the copy did not end where we thought. */
  async #send(end: number): Promise<boolean> {
    const { source, witness, link, skipMissing, warn } = this.#settings;
    for (let from = this.#mark.position; from < end;) {
      try {
        for await (const batch of readBatches(source, from, end)) {
          this.#inStep = false;
          const before = this.#mark;
          const stored = witness.append(before.position, batch);
          // The store works on the batch while we do.
          const [taken, mark] = await Promise.all([stored, sleep(0).then(() => markAfter(before, batch, link))]);
          if (!taken) return false;
          const bytes = batch.bytes.slice(-(batch.sizes.at(-1) ?? 0));
          this.#lastLine = { start: mark.position - bytes.length, bytes };
          this.#mark = mark;
          this.#inStep = true;
          if (batch.start > before.position) {
            warn(`${source.name}: bytes ${before.position} to ${batch.start} are missing, and were recorded as a gap`);
          }
        }
        break;
      } catch (error) {
        if (!(error instanceof MissingSegment && skipMissing)) throw error;
        from = error.end;
      }
    }
    return true;
  }

  async #keep(note: string, end: number): Promise<void> {
    const { source, witness } = this.#settings;
    const checkpoint = parseCheckpoint(note, `the checkpoint of ${source.name}`);
    await witness.keepCheckpoint(note, checkpoint.rows);
    this.#checkpoint = note;
    if (checkpoint.rows <= this.#mark.lines || (await witness.gaps()).length > 0) return;
    if ((await source.missing()).some((segment) => segment.end > this.#mark.position && segment.start < end)) return;
    throw new Alarm(truncated(checkpoint, this.#mark.lines).message);
  }

  /** The last whole line before a position. Undefined if there is none, or it was archived. */
  async #lineBefore(position: number): Promise<PlacedLine | undefined> {
    if (position === 0) return undefined;
    try {
      for await (const lines of this.#settings.source.backward(position)) {
        const line = lines.find(({ bytes }) => bytes.at(-1) === LF);
        if (line) return line;
      }
    } catch (error) {
      if (!(error instanceof MissingSegment)) throw error;
    }
    return undefined;
  }

  async #holds({ start, bytes }: PlacedLine): Promise<boolean> {
    const found = await readRange(this.#settings.source, start, bytes.length);
    return found.length === bytes.length && found.every((byte, at) => byte === bytes[at]);
  }
}

/** A log that is gone, or whose segments make no sense, does not match its copy. One that the system withholds may. */
function asAlarm(error: unknown, tip: Mark): unknown {
  if (error instanceof Alarm || error instanceof StoreError || !(error instanceof Error)) return error;
  const cause = error.cause ?? error;
  const code = cause instanceof Error && "code" in cause ? cause.code : undefined;
  if (code === "ENOENT") return new Alarm(`it is gone, and ${count(tip.lines, "line")} of it had been stored`);
  return code === undefined ? new Alarm(causeOf(cause)) : error;
}
