const ENCODER = new TextEncoder();
const INITIAL = 16 * 1024;
/** A buffer that one large message blew up beyond this is let go. */
const KEPT = 4 * 1024 * 1024;
/** Past this length a native copy beats a loop. */
const SHORT = 128;
const PIECE = 32 * 1024;
const QUOTE = 0x22, BACKSLASH = 0x5c;

/**
 * Builds UTF-8 in a buffer that is used again and again. Rows are made here rather than from strings, because
 * joining and then collecting those strings took more time than hashing and writing them.
 */
export class ByteWriter {
  #buffer: Uint8Array = new Uint8Array(INITIAL);
  #length = 0;
  #ascii = true;
  /** If set, it takes the bytes so far whenever the buffer is full, and the buffer does not grow with the text. */
  drain: ((bytes: Uint8Array) => void) | undefined;

  /** Whether all text since `clear` was ASCII. What was given as bytes is not looked at. */
  get ascii(): boolean {
    return this.#ascii;
  }

  /** Valid until the next write. */
  view(start = 0): Uint8Array {
    return this.#buffer.subarray(start, this.#length);
  }

  clear(): this {
    if (this.#buffer.length > KEPT) this.#buffer = new Uint8Array(INITIAL);
    this.#length = 0;
    this.#ascii = true;
    return this;
  }

  bytes(bytes: Uint8Array): this {
    this.#reserve(bytes.length).set(bytes, this.#length);
    this.#length += bytes.length;
    return this;
  }

  text(text: string): this {
    if (text.length > SHORT) return this.#encoded(text);
    const buffer = this.#reserve(text.length), start = this.#length;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code > 0x7f) return this.#encoded(text);
      buffer[start + at] = code;
    }
    this.#length += text.length;
    return this;
  }

  /** Writes text as a JSON string. */
  quoted(text: string): this {
    if (text.length > PIECE) return this.#quotedInPieces(text);
    if (text.length > SHORT) return this.#encoded(JSON.stringify(text));
    const buffer = this.#reserve(text.length + 2), start = this.#length + 1;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code < 0x20 || code > 0x7f || code === QUOTE || code === BACKSLASH) {
        return this.#encoded(JSON.stringify(text));
      }
      buffer[start + at] = code;
    }
    buffer[start - 1] = buffer[start + text.length] = QUOTE;
    this.#length += text.length + 2;
    return this;
  }

  /** Escaping a long text at once would copy it whole. */
  #quotedInPieces(text: string): this {
    this.text('"');
    for (let start = 0, end; start < text.length; start = end) {
      // A surrogate pair stays in one piece.
      end = start + PIECE + ((text.codePointAt(start + PIECE - 1) ?? 0) > 0xffff ? 1 : 0);
      this.#encoded(JSON.stringify(text.slice(start, end)).slice(1, -1));
    }
    return this.text('"');
  }

  #encoded(text: string): this {
    let rest = text;
    // Room for ASCII first. What does not fit may take three bytes for each unit.
    for (let room = text.length; rest !== ""; room = rest.length * 3) {
      const buffer = this.#reserve(room);
      const { read, written } = ENCODER.encodeInto(rest, buffer.subarray(this.#length));
      this.#ascii &&= read === written && read === text.length;
      this.#length += written;
      rest = rest.slice(read);
    }
    return this;
  }

  #reserve(more: number): Uint8Array {
    if (this.drain && this.#length + more > this.#buffer.length) {
      this.drain(this.view());
      this.#length = 0;
    }
    if (this.#length + more > this.#buffer.length) {
      const held = this.view();
      this.#buffer = new Uint8Array(Math.max(this.#length + more + INITIAL, this.#buffer.length * 2));
      this.#buffer.set(held);
    }
    return this.#buffer;
  }
}
