import { concat } from "./text.ts";

export const LF = 0x0a;
export const CR = 0x0d;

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
  #pieces: Uint8Array[] = [];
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
    const length = this.#length + piece.length - (last ? 1 : 0);
    this.#length = last ? 0 : length;
    if (length > this.#limit) {
      for (const held of this.#pieces.splice(0)) this.#sink.overflow(held, false);
      this.#sink.overflow(piece, last);
    } else if (!last) this.#pieces.push(new Uint8Array(piece));
    else if (this.#pieces.length === 0) this.#sink.line(piece);
    else this.#sink.line(concat([...this.#pieces.splice(0), piece]));
  }
}
