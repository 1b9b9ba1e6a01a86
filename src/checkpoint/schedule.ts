import { sleep } from "../std/async.ts";
import type { AfterSlice, CheckpointSigner } from "./signer.ts";

/** The delay from a write to signing, so that several rows share one checkpoint. */
const DELAY_MS = 1000;
/** A longer job is signed in parts, so that its progress is kept and other signers get their turn. */
const ROUND_MS = 2000;
const BETWEEN_ROUNDS_MS = 50;
const LOCK_POLL_MS = 10;
/** Each slice of work is followed by a pause that grows with the traffic: this long for each row written meanwhile... */
const PAUSE_MS_PER_ROW = 2;
/** ...up to this many times the slice, which leaves the signer a fiftieth of a busy proxy's time. */
const PAUSE_FACTOR = 50;
const LONGEST_PAUSE_MS = 250;
/** How long an exit may go on signing a backlog. */
const CLOSING_MS = 3000;
/** A host may kill us half a second after its signal, so an exit stores what it has signed this often. */
const CLOSING_ROUND_MS = 100;

interface ScheduleHooks {
  /** Flushes the log, and gives the position up to which it may be signed. Undefined if signing must stop. */
  durableEnd(): Promise<number | undefined>;
  /** Whether the signer that has the lock is suspended. */
  lockIsStuck(): boolean;
  failed(error: unknown): void;
}

/** Signs the rows before `end`, in as many rounds as it takes. False if `givenUp` came first. */
export async function cover(
  signer: CheckpointSigner,
  end: number,
  givenUp: (progressed: boolean) => boolean,
  pause: (workedMs: number) => Promise<void> | void = () => undefined,
  roundMs: () => number = () => ROUND_MS,
): Promise<boolean> {
  for (;;) {
    const began = performance.now();
    let resumed = began, progressed = false;
    const afterSlice: AfterSlice = async () => {
      progressed = true;
      await pause(performance.now() - resumed);
      resumed = performance.now();
      return resumed - began < roundMs() && !givenUp(true);
    };
    if (await signer.round(end, afterSlice)) return true;
    if (givenUp(progressed)) return false;
    await sleep(progressed && roundMs() === ROUND_MS ? BETWEEN_ROUNDS_MS : LOCK_POLL_MS);
  }
}

/** Decides when a proxy signs: soon after it has written, in small slices, and at full speed only when it is idle. */
export class CheckpointSchedule {
  readonly #signer: CheckpointSigner;
  readonly #hooks: ScheduleHooks;
  readonly #closing = new AbortController();
  #deadline = Infinity;
  #running: Promise<void> | undefined;
  /** Whether rows were written since signing last started. */
  #due = false;
  /** How many rows were written since the last pause began. */
  #traffic = 0;
  #outOfTime = false;

  constructor(signer: CheckpointSigner, hooks: ScheduleHooks) {
    this.#signer = signer;
    this.#hooks = hooks;
  }

  /** Notes that rows were written. It is the only part of signing that runs in a call's path. */
  wake(rows: number): void {
    this.#due = true;
    this.#traffic += rows;
    this.#running ??= this.#run();
  }

  /** Signs what is left. False if the time did not suffice. */
  async close(): Promise<boolean> {
    this.#deadline = performance.now() + CLOSING_MS;
    this.#closing.abort();
    await this.#running;
    return !this.#outOfTime;
  }

  async #run(): Promise<void> {
    const closing = this.#closing.signal;
    const givenUp = (progressed: boolean): boolean =>
      performance.now() > this.#deadline || (closing.aborted && !progressed && this.#hooks.lockIsStuck());
    const roundMs = (): number => closing.aborted ? CLOSING_ROUND_MS : ROUND_MS;
    while (this.#due && !this.#outOfTime) {
      await sleep(DELAY_MS, closing);
      this.#due = false;
      try {
        const end = await this.#hooks.durableEnd();
        this.#outOfTime = end !== undefined &&
          !await cover(this.#signer, end, givenUp, (ms) => this.#pause(ms), roundMs);
      } catch (error) {
        this.#hooks.failed(error);
      }
    }
    this.#running = undefined;
  }

  #pause(workedMs: number): Promise<void> {
    const ms = Math.min(this.#traffic * PAUSE_MS_PER_ROW, workedMs * PAUSE_FACTOR, LONGEST_PAUSE_MS);
    this.#traffic = 0;
    return sleep(ms, this.#closing.signal);
  }
}
