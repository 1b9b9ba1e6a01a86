import { isList, isObject, type Json } from "../std/json.ts";
import { concat, encode } from "../std/text.ts";
import { scanText } from "./find.ts";

const QUOTE = 0x22, BACKSLASH = 0x5c, LETTER_U = 0x75;
const BETWEEN_KEY_AND_VALUE = /^\s*:\s*$/;
const LOSSY = new TextDecoder("utf-8", { ignoreBOM: true });

const marker = (kind: string): string => `[REDACTED:${kind}]`;

/** A text with each secret replaced by a marker that names its kind. `key` is the object key whose value it is. */
export function maskText(text: string, key?: string): string {
  let masked = "", from = 0;
  for (const { kind, start, end } of scanText(text, key).findings) {
    masked += text.slice(from, start) + marker(kind);
    from = end;
  }
  return masked + text.slice(from);
}

/** A copy of a value with the secrets in its strings and keys replaced. */
export function maskJson(value: Json, key?: string): Json {
  if (typeof value === "string") return maskText(value, key);
  if (isList(value)) return value.map((item) => maskJson(item));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, child], index) => {
      const masked = maskText(name);
      // Two keys that differ only in their secrets must stay two keys.
      return [masked === name ? name : `${masked}#${index}`, child === undefined ? child : maskJson(child, name)];
    }),
  );
}

/** Whether a text holds a marker that `maskText` wrote. */
export function hasMarker(text: string): boolean {
  return /\[REDACTED:[a-z0-9-]{1,40}\]/.test(text);
}

/** A line of valid JSON with each secret replaced, however it is escaped. Every other byte stays as it was. */
export function redactLine(line: Uint8Array): Uint8Array {
  const parts: Uint8Array[] = [];
  let copied = 0, previous = "", previousEnd = 0;
  for (let open = line.indexOf(QUOTE); open >= 0; open = line.indexOf(QUOTE, previousEnd)) {
    const end = stringEnd(line, open);
    const text: string = JSON.parse(LOSSY.decode(line.subarray(open, end)));
    const isValue = BETWEEN_KEY_AND_VALUE.test(LOSSY.decode(line.subarray(previousEnd, open)));
    let at = open + 1, index = 0;
    for (const finding of scanText(text, isValue ? previous : undefined).findings) {
      at = advance(line, at, finding.start - index);
      parts.push(line.subarray(copied, at), encode(marker(finding.kind)));
      copied = at = advance(line, at, finding.end - finding.start);
      index = finding.end;
    }
    previous = text;
    previousEnd = end;
  }
  return concat([...parts, line.subarray(copied)]);
}

/** The place after the quote that closes the string which opens at `open`. */
function stringEnd(line: Uint8Array, open: number): number {
  let at = open + 1;
  while (at < line.length && line[at] !== QUOTE) at += line[at] === BACKSLASH ? 2 : 1;
  return at + 1;
}

/** The place in a JSON string's bytes that lies `units` UTF-16 code units of its text after `at`. */
function advance(line: Uint8Array, at: number, units: number): number {
  while (units > 0) {
    const byte = line[at] ?? 0;
    const length = byte === BACKSLASH
      ? (line[at + 1] === LETTER_U ? 6 : 2)
      : byte < 0x80
      ? 1
      : sequenceLength(line, at);
    units -= byte >= 0xf0 && length === 4 ? 2 : 1;
    at += length;
  }
  return at;
}

/** How many bytes a decoder turns into one character, which is U+FFFD if they are not UTF-8. */
function sequenceLength(line: Uint8Array, at: number): number {
  const lead = line[at] ?? 0;
  const whole = lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  let low = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  let high = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  for (let length = 1; length < whole; length++, low = 0x80, high = 0xbf) {
    const byte = line[at + length] ?? 0;
    if (byte < low || byte > high) return length;
  }
  return whole;
}
