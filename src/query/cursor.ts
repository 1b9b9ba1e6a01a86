import { isCount, isObject, member, textMember } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";

const FORMAT = "warlog-cursor";
const VERSION = 1;

/** A place between two lines of a log. A position keeps its meaning across rotation. */
export interface Bookmark {
  readonly position: number;
  /** The signature on the line that ends there, by which a replaced log is noticed. Empty if that line has no row. */
  readonly signature: string;
}

export const LOG_START: Bookmark = { position: 0, signature: "" };

/** The text of a cursor file, which holds a bookmark for each log by its name. */
export function formatCursor(bookmarks: ReadonlyMap<string, Bookmark>): string {
  const logs = [...bookmarks].map(([name, { position, signature }]) => [name, { position, signature }]);
  return `${JSON.stringify({ format: FORMAT, v: VERSION, logs: Object.fromEntries(logs) })}\n`;
}

/** The bookmarks in a cursor file's text, or what is wrong with it. */
export function parseCursor(text: string): Map<string, Bookmark> | string {
  const parsed = parseJson(text.trim());
  if (!parsed.ok || textMember(parsed.value, "format") !== FORMAT) return "it is not a cursor file";
  if (member(parsed.value, "v") !== VERSION) return "it was written by a later version";
  const logs = member(parsed.value, "logs");
  if (!isObject(logs)) return "it is damaged";
  const bookmarks = new Map<string, Bookmark>();
  for (const [name, saved] of Object.entries(logs)) {
    const position = member(saved, "position"), signature = textMember(saved, "signature");
    if (!isCount(position) || signature === undefined) return "it is damaged";
    bookmarks.set(name, { position, signature });
  }
  return bookmarks;
}
