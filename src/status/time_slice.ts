import { sleep } from "../std/async.ts";

const SLICE_MS = 12;

/** Lets long work make way for requests. Reading a file never does so by itself. */
export class Pace {
  #since = performance.now();

  async breathe(): Promise<void> {
    if (performance.now() - this.#since < SLICE_MS) return;
    await sleep(0);
    this.#since = performance.now();
  }
}
