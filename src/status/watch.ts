import { sleep } from "../bytes/later.ts";
import { causeOf, count } from "../bytes/text.ts";
import type { Call } from "../log/calls/call.ts";
import { ChainCheck, describeFault, type Keys, type PlacedFault } from "../log/calls/chain_check.ts";
import type { Filter } from "../log/calls/filter.ts";
import { Follower } from "../log/calls/follower.ts";
import { entryOf, linesBackward } from "../log/calls/lines.ts";
import { sizeOrAbsent } from "../log/calls/size.ts";
import { parseCheckpoint } from "../log/checkpoint.ts";
import { type LogSource, MissingSegment, readRange } from "../log/log_source.ts";
import type { Labels } from "./labels.ts";
import { Pace } from "./pace.ts";
import { Tally } from "./tally.ts";

export type ChainState = "verified" | "verifying" | "broken" | "incomplete" | "unchecked" | "empty" | "unreadable";

/** What is known of one log's chain. `/status` gives it as it stands. */
export interface Chain {
  readonly log: string;
  readonly state: ChainState;
  /** How many rows have passed, up to the first fault. */
  readonly rows: number;
  /** The signature of the last row that was read. */
  readonly head: string | null;
  readonly bytes: number;
  readonly bytesRead: number;
  /** When the last reading from the log's start began, of those that reached its end. */
  readonly checkedAt: string | null;
  readonly fault: { readonly code: string; readonly line: number | null; readonly cause: string } | null;
}

const POLL_MS = 300, POLL_MS_EACH = 20;
/** An edit to an old row shows only when the log is read anew. That gets a thirtieth of the time. */
const REST_FACTOR = 30;
const SHORTEST_REST_MS = 2000, LONGEST_REST_MS = 3_600_000;

/** One reading of a log from its start, which then follows its end. */
interface Pass {
  readonly check: ChainCheck;
  readonly tally: Tally;
  readonly follower: Follower;
  readonly began: number;
  /** When the next pass is due. Undefined until this one has reached the end. */
  renewAt: number | undefined;
  /** How many rows the checkpoint claimed when the pass began. */
  signedRows?: number;
}

/** Keeps verifying and counting one log in the background. */
export class Watch {
  readonly source: LogSource;
  readonly #newPass: () => Pass;
  readonly #crowd: number;
  #pass: Pass;
  /** Takes the place of `#pass` once it has caught up. */
  #renewal: Pass | undefined;
  /** The furthest row that ever passed. A shorter chain would verify too, so only this memory shows a cut. */
  #witness: { readonly position: number; readonly head: string; readonly rows: number } | undefined;
  #lost: PlacedFault | undefined;
  /** What a shipper found wrong with the original of this copy. */
  #alarm: string | undefined;
  #size = 0;
  #failure: string | undefined;

  /** `crowd` is how many logs are watched. They share one allowance of time. */
  constructor(source: LogSource, keys: Keys, filter: Filter, labels: Labels, crowd: number) {
    this.source = source;
    this.#crowd = crowd;
    this.#newPass = () => {
      const check = new ChainCheck(keys), tally = new Tally(labels);
      const add = (weight: 1 | -1) => (call: Call): void => void (filter.concerns(call) && tally.add(call, weight));
      const follower = new Follower(source, 0, check, filter, { begun: add(1), changing: add(-1), changed: add(1) });
      return { check, tally, follower, began: Date.now(), renewAt: undefined };
    };
    this.#pass = this.#newPass();
  }

  get tally(): Tally {
    return this.#pass.tally;
  }

  /** Whether the tally covers the whole log. */
  get caughtUp(): boolean {
    return this.#pass.renewAt !== undefined;
  }

  chain(): Chain {
    const { follower, began } = this.#pass;
    const check = this.#renewal?.check.fault ? this.#renewal.check : this.#pass.check;
    return {
      log: this.source.name,
      ...this.#verdict(check),
      rows: check.rows,
      head: this.#pass.check.head ?? null,
      bytes: Math.max(this.#size, follower.position),
      bytesRead: follower.position,
      checkedAt: this.caughtUp ? new Date(began).toISOString() : null,
    };
  }

  /** Another reader has met a fault. If we know of none, the log is read anew at once. */
  suspect(): void {
    if (this.caughtUp && !this.#pass.check.fault) this.#pass.renewAt = 0;
  }

  /** Resolves once `signal` has aborted and the log is left alone. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([
      this.#repeat(() => this.#follow(signal), signal),
      this.#repeat(() => this.#renew(signal), signal),
    ]);
  }

  async #repeat(step: () => Promise<void>, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await step();
      await sleep(Math.max(POLL_MS, POLL_MS_EACH * this.#crowd), signal);
    }
  }

  #verdict(check: ChainCheck): Pick<Chain, "state" | "fault"> {
    const fault = check.fault ?? this.#lost;
    const [segment] = check.missing;
    if (fault) return { state: "broken", fault: { code: fault.code, line: fault.line, cause: describeFault(fault) } };
    if (this.#alarm) return { state: "broken", fault: { code: "alarm", line: null, cause: this.#alarm } };
    if (this.#failure) return { state: "unreadable", fault: { code: "unreadable", line: null, cause: this.#failure } };
    if (!this.caughtUp) return { state: "verifying", fault: null };
    if (segment !== undefined) {
      const cause = `the segment ${segment} is missing`;
      return { state: "incomplete", fault: { code: "missing_segment", line: null, cause } };
    }
    const { signedRows = 0 } = this.#pass;
    if (check.rows < signedRows) {
      const cause = `the log was cut: its checkpoint covers ${count(signedRows, "row")}`;
      return { state: "broken", fault: { code: "truncated", line: null, cause } };
    }
    return { state: check.rows === 0 ? "empty" : check.hasSecret ? "verified" : "unchecked", fault: null };
  }

  async #follow(signal: AbortSignal): Promise<void> {
    try {
      const read = this.#pass.follower.position;
      this.#size = await sizeOrAbsent(this.source) ?? 0;
      const lost = await this.#findLoss();
      if ((lost && !this.#lost) || this.#size < read) {
        [this.#pass, this.#renewal] = [this.#newPass(), undefined];
      }
      this.#lost = lost;
      this.#alarm = await this.source.alarm?.();
      const pass = this.#pass;
      if (!this.caughtUp || this.#size > pass.follower.position) await this.#advance(pass, signal);
      const { fault, head, rows } = pass.check;
      const { position } = pass.follower;
      if (!lost && !fault && head !== undefined) this.#witness = { position, head, rows };
      this.#failure = undefined;
    } catch (error) {
      this.#failure = causeOf(error);
    }
  }

  async #renew(signal: AbortSignal): Promise<void> {
    if (Date.now() < (this.#pass.renewAt ?? Infinity)) return;
    const renewal = this.#renewal = this.#newPass();
    try {
      // It must not take over while behind, or the counts would fall.
      for (let read = -1; read < renewal.follower.position && !signal.aborted;) {
        read = renewal.follower.position;
        await this.#advance(renewal, signal);
        if (renewal.follower.position >= this.#pass.follower.position) break;
      }
      if (this.#renewal === renewal) this.#pass = renewal;
    } catch (error) {
      // The old pass would go on saying "verified" of rows that can no longer be read.
      [this.#pass, this.#failure] = [renewal, causeOf(error)];
    }
    this.#renewal = undefined;
  }

  async #advance(pass: Pass, signal: AbortSignal): Promise<void> {
    const pace = new Pace();
    pass.tally.now = Date.now();
    pass.signedRows ??= await signedRows(this.source);
    const size = await sizeOrAbsent(this.source);
    // A folder and a pipe have no size either. This throws for them.
    if (size === 0) await readRange(this.source, 0, 0);
    if (size !== undefined && size > pass.follower.position) {
      for await (const _ of pass.follower.advance()) {
        await pace.breathe();
        if (signal.aborted) return;
      }
    }
    const rest = (Date.now() - pass.began) * REST_FACTOR * this.#crowd;
    pass.renewAt ??= Date.now() + Math.min(LONGEST_REST_MS, Math.max(SHORTEST_REST_MS, rest));
  }

  async #findLoss(): Promise<PlacedFault | undefined> {
    if (!this.#witness) return undefined;
    const { position, head, rows } = this.#witness;
    if (position <= this.#size) {
      for await (const batch of linesBackward(this.source, position)) {
        const line = batch.find(({ content }) => content !== undefined);
        if (!line) continue;
        if (line.content instanceof MissingSegment || entryOf(line)?.signature === head) return undefined;
        break;
      }
    }
    const cause = `the log was cut or rewritten: it had ${count(rows, "row")}, and the last of them is no longer there`;
    return { code: "head_missing", cause, line: null, position };
  }
}

/** The claim needs no signature here, since it can only raise an alarm. */
async function signedRows(source: LogSource): Promise<number> {
  const saved = await source.checkpoint();
  return saved === undefined ? 0 : parseCheckpoint(saved, "the log's checkpoint").rows;
}
