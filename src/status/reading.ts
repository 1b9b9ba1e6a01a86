import { causeOf } from "../std/text.ts";
import type { Call } from "../query/call.ts";
import type { Filter } from "../query/filter.ts";
import { Follower } from "../query/follower.ts";
import { sizeOrAbsent } from "../query/log_size.ts";
import { type LogSource, readRange } from "../log/source.ts";
import { type ChainStatus, statusOf } from "./chain.ts";
import { Pace } from "./time_slice.ts";
import type { EditDetector, RunningHash, Verdict, Verification } from "./settings.ts";
import type { RunningTotals } from "./totals.ts";

interface ReadingParts {
  readonly source: LogSource;
  readonly verification: Verification;
  readonly filter: Filter;
  readonly tally: RunningTotals;
  readonly edits: EditDetector | undefined;
}

/** One reading of a log from its start, which then follows its end. Each row is parsed once, to verify and count it. */
export class Reading {
  readonly began: number = Date.now();
  readonly tally: RunningTotals;
  readonly verification: Verification;
  /** Undefined until the verification has reached the log's end, or a fault. */
  verdict: Verdict | undefined;
  /** The signature of the last row that passed. */
  head: string | undefined;
  /** When the reading first reached the log's end. */
  caughtUpAt: number | undefined;
  /** Set once the log is known to have changed behind the reading. */
  outdated = false;
  readonly #source: LogSource;
  readonly #follower: Follower;
  readonly #edits: EditDetector | undefined;
  /** A hash of the bytes that were verified. */
  #hashed: { readonly hash: RunningHash; readonly start: number; end: number } | undefined;

  constructor({ source, verification, filter, tally, edits }: ReadingParts) {
    const add = (weight: 1 | -1) => (call: Call): void => void (filter.concerns(call) && tally.add(call, weight));
    this.#source = source;
    this.verification = verification;
    this.tally = tally;
    this.#edits = edits;
    this.#follower = new Follower(source, 0, undefined, filter, { begun: add(1), changing: add(-1), changed: add(1) });
  }

  /** Where the last row that was counted ends. */
  get position(): number {
    return this.#follower.position;
  }

  get status(): ChainStatus {
    return statusOf(this.verdict, this.verification.skipped?.segment);
  }

  /** Reads to the log's present end, unless `givenUp` says to stop. A failure to read becomes the verdict. */
  async advance(givenUp: () => boolean): Promise<void> {
    const pace = new Pace();
    this.tally.now = Date.now();
    try {
      const size = await sizeOrAbsent(this.#source);
      // A folder and a pipe have size 0 too. This throws for them.
      if (size === 0) await readRange(this.#source, 0, 0);
      const verdict = size === undefined ? await this.#verdictOnAbsentLog() : await this.#verify(pace, givenUp);
      if (givenUp()) return;
      this.verdict = verdict;
      if (!verdict.ok && verdict.code === "unreadable") return;
      if (this.verification.stopped && (size ?? 0) > this.position) {
        // The calls after a fault are still counted.
        for await (const _ of this.#follower.advance()) {
          await pace.breathe();
          if (givenUp()) return;
        }
      }
      this.caughtUpAt ??= Date.now();
    } catch (error) {
      if (!this.verification.stopped) {
        this.verdict = { ok: false, code: "unreadable", cause: causeOf(error), line: null };
      }
    }
  }

  /** Whether the bytes that were verified have changed. This is many times quicker than verifying them again. */
  async bytesChanged(signal: AbortSignal): Promise<boolean> {
    if (!this.#hashed || !this.#edits) return false;
    const { hash, start, end } = this.#hashed;
    const expected = hash.digest(), again = this.#edits.newHash(), pace = new Pace();
    for await (const chunk of this.#source.stream(start, end)) {
      again.update(chunk);
      await pace.breathe();
      if (signal.aborted) return false;
    }
    return again.digest() !== expected;
  }

  #verify(pace: Pace, givenUp: () => boolean): Promise<Verdict> {
    const follower = this.#follower;
    return this.verification.advance({
      chunks: (chunks, start) => this.#hashing(chunks, start, pace, givenUp),
      row: (entry, end) => {
        follower.take({ entry, start: follower.position, end, signed: null });
        [follower.position, this.head] = [end, entry.signature];
      },
    });
  }

  async *#hashing(
    chunks: AsyncIterable<Uint8Array>,
    start: number,
    pace: Pace,
    givenUp: () => boolean,
  ): AsyncGenerator<Uint8Array> {
    const hashed = this.#hashed ??= this.#edits && { hash: this.#edits.newHash(), start, end: start };
    let position = start;
    for await (const chunk of chunks) {
      position += chunk.length;
      // An unfinished last line is read again each time, but hashed once.
      if (hashed && position > hashed.end) {
        hashed.hash.update(chunk.subarray(hashed.end - position));
        hashed.end = position;
      }
      yield chunk;
      await pace.breathe();
      if (givenUp()) throw new Error("the reading was given up");
    }
  }

  async #verdictOnAbsentLog(): Promise<Verdict> {
    if (await this.#source.checkpoint() === undefined) return { ok: false, code: "empty", cause: "", line: null };
    return { ok: false, code: "truncated", cause: "the log is gone, and its checkpoint is still there", line: null };
  }
}
