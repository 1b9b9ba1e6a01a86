import { sleep } from "../std/async.ts";

const SLICE_MS = 12;

/** Lets long work yield to the event loop, so that requests are answered. File reads are synchronous, and never yield. */
export class TimeSlice {
  #since = performance.now();

  async yieldIfDue(): Promise<void> {
    if (performance.now() - this.#since < SLICE_MS) return;
    await sleep(0);
    this.#since = performance.now();
  }
}
