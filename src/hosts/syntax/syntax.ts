import type { Json } from "../../std/json.ts";

export type KeyPath = readonly (string | number)[];

/** Replaces the text from `start` up to `end`. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Plans edits to one text. The splices of one edit do not overlap, and come in the text's order. */
export interface TextLayout {
  readonly text: string;
  replace(path: KeyPath, value: Json): Splice[];
  /** Adds a member at its object's end, or an item before the index that ends the path. */
  insert(path: KeyPath, value: Json): Splice[];
  remove(path: KeyPath): Splice[];
  /**
   * Whether any piece of a value is left. Only for a syntax that can spread a value over the text, where `remove` takes
   * out one piece at a time.
   */
  holds?(path: KeyPath): boolean;
  /**
   * A member of the outermost object, to be edited apart from the rest. Only for a syntax in which each value is
   * contiguous.
   */
  part?(key: string): LayoutPart;
  /** The layout of an edited text, in the same style. */
  after(text: string): TextLayout;
}

export interface LayoutPart {
  readonly start: number;
  readonly end: number;
  /** The layout of the value's text, prefixed with the indentation of the value's first line. */
  readonly layout: TextLayout;
  /** The length of the indentation that prefixes the layout's text. */
  readonly padding: number;
}

export interface Syntax {
  /** Throws `Unparsable`. A text with no value in it is an empty object. */
  parse(text: string): Json;
  /** `text` must have been parsed without error. */
  layout(text: string): TextLayout;
}

/**
 * A syntax error. The message gives the line, the column and the cause, but none of the text, which may hold a
 * credential.
 */
export class Unparsable extends Error {
  constructor(text: string, offset: number, cause: string) {
    const lines = text.slice(0, offset).split("\n");
    super(`line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${cause}`);
  }
}

/** Applies splices one after another, without copying the text for each. */
export function applySplices(text: string, splices: readonly Splice[]): string {
  // A gap buffer: `left` holds the pieces before the cursor, and `right` those after it in reverse order.
  const [left, right]: [string[], string[]] = [[], [text]];
  let cursor = 0;
  const moveTo = (place: number): void => {
    for (let piece; cursor > place && (piece = left.pop()) !== undefined; cursor -= piece.length) right.push(piece);
    for (let piece; cursor < place && (piece = right.pop()) !== undefined;) {
      const taken = piece.slice(0, place - cursor);
      if (taken.length < piece.length) right.push(piece.slice(taken.length));
      left.push(taken);
      cursor += taken.length;
    }
  };
  for (const splice of splices) {
    moveTo(splice.start);
    const [kept, start] = [left.length, cursor];
    moveTo(Math.max(start, splice.end));
    left.splice(kept, Infinity, splice.text);
    cursor = start + splice.text.length;
  }
  return left.join("") + right.reverse().join("");
}

export function insertion(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

export function lineEndOf(text: string): string {
  return text[text.indexOf("\n") - 1] === "\r" ? "\r\n" : "\n";
}

export function lineStart(text: string, at: number): number {
  return at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1;
}

/** The text that a sticky pattern matches at `at`, or the empty string. */
export function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}

/** The indentation of the line that holds `at`. */
export function indentAt(text: string, at: number): string {
  return matchAt(/[ \t]*/y, text, lineStart(text, at));
}

export function startsLine(text: string, at: number): boolean {
  return lineStart(text, at) + indentAt(text, at).length === at;
}
