export const LF = 0x0a;
export const CR = 0x0d;
const LONG = 1024 * 1024;

interface LineSink {
  /** One whole line, with its LF. The bytes may be a view into the chunk that was pushed. */
  line(bytes: Uint8Array): void;
  /** The next piece of a line that is over the limit, from its first byte on. Such a line is never held whole. */
  overflow(piece: Uint8Array, last: boolean): void;
}

/** Cuts bytes into lines at LF and nowhere else, in linear time. */
export class LineSplitter {
  readonly #limit: number;
  readonly #sink: LineSink;
  /** Holds the start of an unfinished line, unless that is over the limit. */
  #held: Uint8Array<ArrayBuffer> | undefined;
  #length = 0;

  /** `limit` is the most bytes that a line may have before its LF. */
  constructor(limit: number, sink: LineSink) {
    this.#limit = limit;
    this.#sink = sink;
  }

  /** Whether a line has begun and not ended. */
  get partial(): boolean {
    return this.#length > 0;
  }

  /** The caller may reuse `chunk` once it is done with the lines. */
  push(chunk: Uint8Array): void {
    for (let start = 0; start < chunk.length;) {
      const lf = chunk.indexOf(LF, start);
      const end = lf < 0 ? chunk.length : lf + 1;
      this.#take(chunk.subarray(start, end), lf >= 0);
      start = end;
    }
  }

  /** Ends a last line that has no LF. */
  end(): void {
    if (this.partial) this.#take(Uint8Array.of(LF), true);
  }

  #take(piece: Uint8Array, last: boolean): void {
    const start = this.#length, length = start + piece.length - (last ? 1 : 0);
    this.#length = last ? 0 : length;
    if (length > this.#limit) {
      if (this.#held) this.#sink.overflow(this.#release(start), false);
      return this.#sink.overflow(piece, last);
    }
    if (last && !this.#held) return this.#sink.line(piece);
    const end = start + piece.length;
    if (!this.#held || end > this.#held.length) {
      // Room that is never written to takes no memory, so a long line grows in few, large steps.
      const larger = new Uint8Array(Math.min(end * (end < LONG ? 2 : 16), this.#limit + 1));
      if (this.#held) larger.set(this.#held.subarray(0, start));
      this.#held = larger;
    }
    this.#held.set(piece, start);
    if (last) this.#sink.line(this.#release(end));
  }

  #release(length: number): Uint8Array {
    const bytes = this.#held?.subarray(0, length) ?? new Uint8Array();
    this.#held = undefined;
    return bytes;
  }
}
