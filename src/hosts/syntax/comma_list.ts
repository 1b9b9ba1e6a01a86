import { indentAt, insertion, matchAt, type Splice, startsLine } from "./syntax.ts";

interface Span {
  readonly start: number;
  readonly end: number;
}

/** An array or object in JSON, or an array or inline table in TOML. The span includes the brackets. */
export interface CommaList extends Span {
  readonly items: readonly Span[];
  /** Matches white space and comments, with the `y` flag. */
  readonly blank: RegExp;
  readonly lineEnd: string;
}

const SPACE = /\s*/y;

/** The white space to put before a new item, so that it is laid out like `item`. */
function gapBefore(text: string, list: CommaList, item: Span): string {
  return startsLine(text, item.start) ? list.lineEnd + indentAt(text, item.start) : " ";
}

function commaAfter(text: string, list: CommaList, item: Span): number | undefined {
  const at = item.end + matchAt(list.blank, text, item.end).length;
  return text[at] === "," ? at : undefined;
}

/** Inserts the text `source` as the item at `index`. */
export function insertItem(text: string, list: CommaList, index: number, source: string): Splice[] {
  const next = list.items[index];
  if (next) return [insertion(next.start, `${source},${gapBefore(text, list, next)}`)];
  const last = list.items.at(-1);
  if (!last) return [insertion(list.start + 1, source)];
  const gap = gapBefore(text, list, last);
  const comma = commaAfter(text, list, last);
  let at = comma === undefined ? last.end : comma + 1;
  // Comments after the last item stay with it.
  const blank = matchAt(list.blank, text, at);
  if (gap !== " " && /\n[ \t]*$/.test(blank)) at += blank.replace(/(?:\r?\n[ \t]*)+$/, "").length;
  if (comma !== undefined) return [insertion(at, `${gap}${source},`)];
  return at === last.end
    ? [insertion(at, `,${gap}${source}`)]
    : [insertion(last.end, ","), insertion(at, gap + source)];
}

/** Removes an item and one comma. `comments`, the comments inside the item, stay where the item was. */
export function removeItem(text: string, list: CommaList, index: number, comments: readonly string[]): Splice[] {
  const item = list.items[index];
  if (!item) throw new Error("there is no such item");
  const kept = comments.map((comment) => comment + list.lineEnd + indentAt(text, item.start)).join("");
  const comma = commaAfter(text, list, item);
  const end = comma === item.end ? comma + 1 : item.end;
  const lone = comma === undefined || comma === item.end ? [] : [{ start: comma, end: comma + 1, text: "" }];
  if (index < list.items.length - 1) {
    return [{ start: item.start, end: end + matchAt(SPACE, text, end).length, text: kept }, ...lone];
  }

  const previous = list.items[index - 1];
  const spare = previous && comma === undefined ? commaAfter(text, list, previous) : undefined;
  let start = item.start;
  while (/\s/.test(text[start - 1] ?? "")) start--;
  const after = matchAt(SPACE, text, end);
  if (!kept && start === list.start + 1 && end + after.length === list.end - 1) {
    return [{ start, end: list.end - 1, text: "" }];
  }
  // The line end before the item may terminate a line comment, and must then stay.
  const needed = text.slice(start, item.start).includes("\n") && !/^\r?\n/.test(after);
  return [
    ...(spare === undefined ? [] : [{ start: spare, end: spare + 1, text: "" }]),
    { start: kept || needed ? item.start : start, end, text: kept },
    ...lone,
  ];
}
