import type { Json } from "../bytes/json.ts";

export type Path = readonly (string | number)[];

/** Replaces the text from `start` up to `end`. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Plans edits to one text. The splices of one edit do not overlap, and come in the text's order. */
export interface Layout {
  replace(path: Path, value: Json): Splice[];
  /** Adds a member at its object's end, or an item before the index that ends the path. */
  insert(path: Path, value: Json): Splice[];
  remove(path: Path): Splice[];
  /** Only where a value can be spread over the text, and `remove` takes out one piece: whether any is left. */
  holds?(path: Path): boolean;
  /** The layout of `text`, which the last edit that was planned gave. This one is then spent. */
  after(text: string): Layout;
}

export interface Syntax {
  /** Throws `Unparsable`. A text with no value in it is an empty object. */
  parse(text: string): Json;
  /** The text is known to parse. */
  layout(text: string): Layout;
}

/** The message has a place and a cause, and none of the text, which may hold a credential. */
export class Unparsable extends Error {
  constructor(text: string, offset: number, cause: string) {
    const lines = text.slice(0, offset).split("\n");
    super(`line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${cause}`);
  }
}

export function applySplice(text: string, splice: Splice): string {
  return text.slice(0, splice.start) + splice.text + text.slice(splice.end);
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

/** What a pattern with the `y` flag matches at a place, or nothing. */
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
