import { caseError, type Evaluation } from "./evaluation.ts";
import { fromLibrary, type Overload, overload } from "./overload.ts";
import { foldKey, type Value } from "./values.ts";

const SURROGATE = /[\ud800-\udfff]/;
const NOT_ASCII = /[\u0080-\uffff]/;
/** A search may compare the whole of the sought text at each position. This many characters count as one. */
const SEARCH_WIDTH = 256;

/** CEL counts a string's length and positions in code points, and JavaScript in UTF-16 units. */
export function codePointCount(text: string): number {
  if (!SURROGATE.test(text)) return text.length;
  let count = 0;
  for (let at = 0; at < text.length; at += unitsAt(text, at)) count++;
  return count;
}

function unitsAt(text: string, at: number): number {
  return (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
}

/** The UTF-16 offset of a position, which may be the string's end. */
function offsetOf(text: string, position: bigint): number {
  if (position < 0n || position > codePointCount(text)) throw new Error(`index ${position} is out of range`);
  let at = 0;
  for (let left = Number(position); left > 0; left--) at += unitsAt(text, at);
  return at;
}

function substring(text: string, start: bigint, end?: bigint): string {
  if (end !== undefined && start > end) throw new Error("substring() starts after its end");
  return text.slice(offsetOf(text, start), end === undefined ? undefined : offsetOf(text, end));
}

function charAt(text: string, position: bigint): string {
  const at = offsetOf(text, position);
  return text.slice(at, at + unitsAt(text, at));
}

function spendOnSearch(evaluation: Evaluation, text: string, sought: string): void {
  evaluation.spendOnText(text.length * Math.floor(Math.min(sought.length, text.length) / SEARCH_WIDTH));
}

/** Fails if a key of the input misses the test only because of its case. Otherwise gives false. */
function missed(evaluation: Evaluation, test: "startsWith" | "endsWith" | "includes", a: string, b: string): false {
  if ((evaluation.isKey(a) || evaluation.isKey(b)) && foldKey(a)[test](foldKey(b))) throw caseError(b);
  return false;
}

function search(name: "indexOf" | "lastIndexOf"): Overload[] {
  const find = (evaluation: Evaluation, text: string, sought: string, from?: bigint): bigint => {
    spendOnSearch(evaluation, text, sought);
    const at = text[name](sought, from === undefined ? undefined : offsetOf(text, from));
    if (at < 0 && !text.includes(sought)) missed(evaluation, "includes", text, sought);
    return BigInt(at < 0 ? at : codePointCount(text.slice(0, at)));
  };
  return [overload(`.${name}`, ["string", "string"], find), overload(`.${name}`, ["string", "string", "int"], find)];
}

/** At most `limit` parts, of which the last holds the rest of the text. A negative limit is none. */
function split(evaluation: Evaluation, text: string, separator: string, limit = -1n): string[] {
  if (limit === 0n || (text === "" && separator === "")) return [];
  spendOnSearch(evaluation, text, separator);
  const parts: string[] = [];
  const most = Number(limit);
  let start = 0;
  while (parts.length + 1 !== most) {
    const end = separator === "" ? start + unitsAt(text, start) : text.indexOf(separator, start);
    if (end < 0 || end >= text.length) break;
    evaluation.spend(1);
    parts.push(text.slice(start, end));
    start = end + separator.length;
  }
  parts.push(text.slice(start));
  return parts;
}

function replace(evaluation: Evaluation, text: string, old: string, replacement: string, limit = -1n): string {
  if (old !== "") return join(evaluation, split(evaluation, text, old, limit < 0n ? limit : limit + 1n), replacement);
  // The empty string is found before each code point, and at the end.
  const parts = limit === 0n ? [text] : ["", ...split(evaluation, text, "", limit)];
  if (limit < 0n || parts.length <= limit) parts.push("");
  return join(evaluation, parts, replacement);
}

function join(evaluation: Evaluation, parts: readonly Value[], separator = ""): string {
  for (const part of parts) {
    if (typeof part !== "string") throw new Error("join() needs a list of strings");
    evaluation.spend(1);
    evaluation.spendOnText(part.length + separator.length);
  }
  const text = parts.join(separator);
  if (parts.some((part) => evaluation.isKey(part))) evaluation.markKey(text);
  return text;
}

function changeCase(name: string, letters: RegExp, change: (text: string) => string): Overload {
  return overload(name, ["string"], (evaluation, text) => {
    if (!NOT_ASCII.test(text)) return change(text);
    evaluation.spend(text.length);
    return text.replace(letters, change);
  }, 4);
}

export const STRING_METHODS: readonly Overload[] = [
  ...(["startsWith", "endsWith"] as const).map((name) =>
    overload(`.${name}`, ["string", "string"], (evaluation, a, b) => a[name](b) || missed(evaluation, name, a, b))
  ),
  overload(".contains", ["string", "string"], (evaluation, text, sought) => {
    spendOnSearch(evaluation, text, sought);
    return text.includes(sought) || missed(evaluation, "includes", text, sought);
  }),
  ...search("indexOf"),
  ...search("lastIndexOf"),
  overload(".charAt", ["string", "int"], (_, text, position) => charAt(text, position)),
  overload(".substring", ["string", "int"], (_, text, start) => substring(text, start)),
  overload(".substring", ["string", "int", "int"], (_, text, start, end) => substring(text, start, end)),
  changeCase(".lowerAscii", /[A-Z]+/g, (text) => text.toLowerCase()),
  changeCase(".upperAscii", /[a-z]+/g, (text) => text.toUpperCase()),
  // These can make a part of each character, which takes more steps than reading it.
  overload(".split", ["string", "string"], split, 8),
  overload(".split", ["string", "string", "int"], split, 8),
  overload(".replace", ["string", "string", "string"], replace, 16),
  overload(".replace", ["string", "string", "string", "int"], replace, 16),
  overload(".join", ["list"], join),
  overload(".join", ["list", "string"], join),
  ...fromLibrary(".trim", "a.trim()", ["string"]),
];
