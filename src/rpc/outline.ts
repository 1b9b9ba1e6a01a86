import { foldCase } from "../bytes/json.ts";
import { parseJson } from "../bytes/parse_json.ts";
import type { Flaw } from "./frame.ts";
import { type Id, isId } from "./message.ts";

const QUOTE = 0x22, BACKSLASH = 0x5c, COMMA = 0x2c;
const MAX_MEMBER = 1024;
const MEMBER = /^\s*"([A-Za-z]+)"\s*:(.*)$/s;

/**
 * Skims the top level of a line that cannot be parsed or held, in constant memory, to learn who waits for it. That
 * party then gets an error in place of silence. Nothing that is forwarded rests on an outline.
 */
export class Outline {
  #depth = 0;
  #inString = false;
  #escaped = false;
  #member: number[] = [];
  #id: Id | undefined;
  #role: Flaw["role"] = "unknown";

  get role(): Flaw["role"] {
    return this.#role;
  }

  /** Undefined until an id has passed; null if it is unreadable or given twice. */
  get id(): Id | undefined {
    return this.#id;
  }

  push(bytes: Uint8Array): this {
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at] ?? 0;
      if (this.#inString) {
        this.#inString = this.#escaped || byte !== QUOTE;
        this.#escaped = !this.#escaped && byte === BACKSLASH;
      } else if (byte === QUOTE) this.#inString = true;
      else if (byte === 0x7b || byte === 0x5b) {
        if (this.#depth++ === 1) this.#noteRole();
        continue;
      } else if (byte === 0x7d || byte === 0x5d) {
        if (this.#depth-- === 1) this.#endMember();
        continue;
      } else if (byte === COMMA && this.#depth === 1) {
        this.#endMember();
        continue;
      }
      if (this.#depth === 1 && this.#member.length < MAX_MEMBER) this.#member.push(byte);
    }
    return this;
  }

  #split(): { key: string; value: string } {
    const [, key = "", value = ""] = MEMBER.exec(new TextDecoder().decode(Uint8Array.from(this.#member))) ?? [];
    return { key: foldCase(key), value };
  }

  #noteRole(): void {
    const { key } = this.#split();
    if (key === "method") this.#role = "request";
    else if (this.#role === "unknown" && (key === "result" || key === "error")) this.#role = "response";
  }

  #endMember(): void {
    this.#noteRole();
    const { key, value } = this.#split();
    if (key === "id") {
      const parsed = this.#id === undefined && this.#member.length < MAX_MEMBER ? parseJson(value) : undefined;
      this.#id = parsed?.ok && isId(parsed.value) ? parsed.value : null;
    }
    this.#member = [];
  }
}
