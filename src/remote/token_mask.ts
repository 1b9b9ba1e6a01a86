import { compactJson, isList, isObject, type Json, type JsonObject } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import { decodeLossy } from "../std/text.ts";
import { type Frame, makeFrame } from "../rpc/frame.ts";

export const MASK = "[redacted]";
/** Shorter values are not masked: they cannot be secrets, and masking them would garble messages. */
export const SHORTEST_SECRET = 4;
/** A reply may echo a token that has been replaced since the request left. */
const MAX_TOKENS = 16;
/** A JSON escape of a letter or a digit. No usual encoder writes one. */
const ESCAPED_ALPHANUMERIC = String.raw`\\u00(?:3\d|[46][1-9a-fA-F]|[57][\daA])`;
const ANCHOR_LENGTH = 24;

/**
 * Masks OAuth tokens in anything that a server sends, successful results included. The client never had them, and they
 * would let an agent reach the server without the proxy.
 */
export class TokenMask {
  #tokens: readonly string[] = [];
  /** Matches the text of every frame that holds a token, and of few others. */
  #hint: RegExp | undefined;
  #pattern: RegExp | undefined;

  add(tokens: readonly string[]): void {
    const secret = tokens.filter((token) => token.length >= SHORTEST_SECRET);
    if (secret.every((token) => this.#tokens.includes(token))) return;
    this.#tokens = [...new Set([...secret, ...this.#tokens])].slice(0, MAX_TOKENS);
    this.#hint = new RegExp([ESCAPED_ALPHANUMERIC, ...this.#tokens.map(anchorOf)].join("|"));
    this.#pattern = undefined;
  }

  text(text: string): string {
    if (!this.#hint?.test(text)) return text;
    this.#pattern ??= new RegExp(this.#tokens.toSorted((a, b) => b.length - a.length).map(patternOf).join("|"), "g");
    return text.replace(this.#pattern, MASK);
  }

  /** A frame that holds no token keeps its bytes. */
  frame(frame: Frame): Frame {
    if (!this.#hint) return frame;
    const text = decodeLossy(frame.bytes);
    const parsed = this.#hint.test(text) ? parseJson(text) : undefined;
    if (!parsed?.ok) return frame;
    const masked = this.#json(parsed.value);
    // The parser keeps one value of a repeated key, and the bytes hold the others too.
    return parsed.repeats || compactJson(masked) !== compactJson(parsed.value) ? makeFrame(masked) : frame;
  }

  #json(value: Json): Json {
    if (typeof value === "string") return this.text(value);
    return isList(value) ? value.map((item) => this.#json(item)) : isObject(value) ? this.#members(value) : value;
  }

  #members(object: JsonObject): JsonObject {
    return Object.fromEntries(Object.entries(object).map(([key, item = null]) => [this.text(key), this.#json(item)]));
  }
}

/** The token's longest run of letters and digits, which reads the same in JSON and in a URL. */
function anchorOf(token: string): string {
  return token.split(/[^A-Za-z\d]+/).reduce((a, b) => b.length > a.length ? b : a).slice(-ANCHOR_LENGTH);
}

/** Matches the token as it is, escaped for a URL, or escaped in JSON that is itself inside a string. */
function patternOf(token: string): string {
  return token.replace(/[^A-Za-z\d]/g, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(4, "0");
    const anyCase = (hex: string): string => hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
    return `(?:\\\\{0,7}\\u${code}|%${anyCase(code.slice(2))}|\\\\{1,4}u${anyCase(code)})`;
  });
}
