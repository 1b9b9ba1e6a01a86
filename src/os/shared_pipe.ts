import { write } from "node:fs";
import { sleep } from "../std/async.ts";
import { encode } from "../std/text.ts";
import { errorCode } from "./errors.ts";

/** Once this much text is queued, further writes are dropped. */
const MAX_UNREAD = 1024 * 1024;
const RETRY_MS = 10;

/**
 * Writes to a descriptor that the server has inherited, off the main thread. `process.stderr` would switch the pipe to
 * non-blocking mode for the server too, whose own writes would then fail whenever the reader lags.
 */
export class SharedPipe {
  readonly #fd: number;
  #waiting = "";
  #writing: Promise<void> | undefined;

  constructor(fd: number) {
    this.#fd = fd;
  }

  write(text: string): void {
    if (text === "" || this.#waiting.length > MAX_UNREAD) return;
    this.#waiting += text;
    this.#writing ??= this.#drain();
  }

  async emptied(): Promise<void> {
    await this.#writing;
  }

  async #drain(): Promise<void> {
    while (this.#waiting !== "") {
      let bytes = encode(this.#waiting);
      this.#waiting = "";
      while (bytes.length > 0) bytes = bytes.subarray(await this.#writeSome(bytes));
    }
    this.#writing = undefined;
  }

  /** Returns how many bytes were consumed. If the reader has gone, all are dropped. */
  #writeSome(bytes: Uint8Array): Promise<number> {
    return new Promise((resolve) =>
      write(this.#fd, bytes, (error, written) => {
        if (errorCode(error) === "EAGAIN") resolve(sleep(RETRY_MS).then(() => 0));
        else resolve(error ? bytes.length : written);
      })
    );
  }
}
