import type { Readable, Writable } from "node:stream";
import type { Channel, Flow } from "../std/async.ts";

/**
 * A large message leaves several copies of itself behind, and the runtime would keep them while it reads the next. So
 * garbage is collected, where the runtime lets us, each time that this many bytes have been read.
 */
const COLLECT_AFTER = 8 * 1024 * 1024;
let uncollected = 0;

/** A channel over two Node streams, with backpressure both ways. A stream that fails counts as one that ended. */
export class StreamChannel implements Channel {
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #stopped = Promise.withResolvers<void>();
  readonly #outputGone = Promise.withResolvers<void>();
  #writable = true;
  #drained: PromiseWithResolvers<void> | undefined;
  #held: Flow;

  constructor(input: Readable, output: Writable) {
    this.#input = input;
    this.#output = output;
    const drained = (): void => {
      this.#drained?.resolve();
      this.#drained = undefined;
    };
    const gone = (): void => {
      this.#writable = false;
      this.#outputGone.resolve();
      drained();
    };
    output.on("drain", drained).on("error", gone).on("close", gone);
    input.on("error", () => this.#stopped.resolve());
  }

  /** Set while reading is paused for the receiver's backpressure. */
  get held(): Flow {
    return this.#held;
  }

  /** Resolves when the output stream closes or fails. */
  get outputGone(): Promise<void> {
    return this.#outputGone.promise;
  }

  async read(receive: (chunk: Uint8Array) => Flow): Promise<void> {
    const input = this.#input;
    const onData = (chunk: Uint8Array): void => {
      if ((uncollected += chunk.length) > COLLECT_AFTER) {
        uncollected = 0;
        (globalThis as { gc?(): void }).gc?.();
      }
      const flow = receive(chunk);
      if (flow === undefined) return;
      input.pause();
      this.#held = flow.then(() => {
        this.#held = undefined;
        input.resume();
      });
    };
    input.on("data", onData).on("end", this.#stopped.resolve).on("close", this.#stopped.resolve);
    await this.#stopped.promise;
    input.off("data", onData);
    await this.#held;
  }

  write(bytes: Uint8Array): Flow {
    if (!this.#writable || this.#output.write(bytes)) return undefined;
    return (this.#drained ??= Promise.withResolvers()).promise;
  }

  /** Flushes and closes the output. Exiting before this resolves would lose buffered data. */
  async end(): Promise<void> {
    if (!this.#writable) return;
    this.#writable = false;
    await Promise.race([new Promise((resolve) => this.#output.end(resolve)), this.#outputGone.promise]);
  }

  stop(): void {
    this.#stopped.resolve();
    this.#input.destroy();
  }
}
