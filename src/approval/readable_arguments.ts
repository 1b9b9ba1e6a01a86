/** A call's arguments in the form that a person judges: real text and line breaks, with misleading characters marked. */

import { canonicalJson, isList, isObject, type Json } from "../std/json.ts";
import { count, escapeCharacter } from "../std/text.ts";
import { codePointOf, markText, type TextPart } from "./marked_text.ts";

export type ReadableValue =
  | { readonly kind: "text"; readonly parts: readonly TextPart[]; readonly lines: number }
  /** A number, a boolean, null, or an empty list or object, as JSON. */
  | { readonly kind: "literal"; readonly json: string }
  | { readonly kind: "list" | "object"; readonly members: readonly ReadableMember[] };

interface ReadableMember {
  /** Undefined in a list. */
  readonly key: readonly TextPart[] | undefined;
  readonly value: ReadableValue;
}

export function toReadable(value: Json): ReadableValue {
  if (typeof value === "string") return { kind: "text", parts: markText(value), lines: value.split("\n").length };
  const members: ReadableMember[] = isList(value)
    ? value.map((item) => ({ key: undefined, value: toReadable(item) }))
    : isObject(value)
    ? Object.keys(value).sort().map((key) => ({ key: markText(key), value: toReadable(value[key] ?? null) }))
    : [];
  if (members.length === 0) return { kind: "literal", json: canonicalJson(value) };
  return { kind: isList(value) ? "list" : "object", members };
}

/** Such as "2 invisible characters and 1 look-alike character". Undefined if nothing is marked. */
export function describeMarks(value: ReadableValue): string | undefined {
  const totals = { invisible: 0, lookalike: 0 };
  const add = (parts: readonly TextPart[] = []): void => parts.forEach(({ mark }) => mark && totals[mark]++);
  const visit = (value: ReadableValue): void => {
    if (value.kind === "text") add(value.parts);
    for (const member of "members" in value ? value.members : []) {
      add(member.key);
      visit(member.value);
    }
  };
  visit(value);
  return [
    totals.invisible > 0 && count(totals.invisible, "invisible character"),
    totals.lookalike > 0 && count(totals.lookalike, "look-alike character"),
  ].filter(Boolean).join(" and ") || undefined;
}

/**
 * The arguments for a terminal, as indented JSON in which only marked characters are escaped. A text of several lines
 * is a block with a bar before each line, so that no line of it can pass for another argument.
 */
export function* terminalLines(value: ReadableValue, indent = "", label = "", comma = ""): Generator<string> {
  if (value.kind === "literal") return yield `${indent}${label}${value.json}${comma}`;
  if (value.kind === "text") {
    if (value.lines === 1) return yield `${indent}${label}${quoted(value.parts)}${comma}`;
    yield `${indent}${label}(${count(value.lines, "line")})`;
    // A backslash is itself in a block, so a mark needs brackets. `markText` marks those brackets in the text.
    const block = value.parts.map(({ text, mark }) => mark ? `⟦${codePointOf(text)}⟧` : text).join("");
    for (const line of block.split("\n")) yield `${indent}  │ ${line}`;
    return;
  }
  yield `${indent}${label}${value.kind === "list" ? "[" : "{"}`;
  for (const [at, { key, value: member }] of value.members.entries()) {
    yield* terminalLines(
      member,
      `${indent}  `,
      key ? `${quoted(key)}: ` : "",
      at < value.members.length - 1 ? "," : "",
    );
  }
  yield `${indent}${value.kind === "list" ? "]" : "}"}${comma}`;
}

/** Text on one line and in quotes, with its marked characters as JSON escapes. */
export function quoted(parts: readonly TextPart[]): string {
  return `"${
    parts.map(({ text, mark }) => mark ? escapeCharacter(text) : JSON.stringify(text).slice(1, -1)).join("")
  }"`;
}
