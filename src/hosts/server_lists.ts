import { type Json, type JsonObject, member, textMember } from "../std/json.ts";
import { argvOf } from "./entry.ts";
import type { Obstacle } from "./host.ts";
import { itemsOf, stringsOf } from "./values.ts";
import { findWrapper } from "./wrapper.ts";

/** A host's allow and deny lists, from one file. Each item has `serverName`, `serverCommand` or `serverUrl`. */
export interface PolicyLists {
  readonly file: string;
  readonly allowed: Json | undefined;
  readonly denied: Json | undefined;
}

const WILD = /\*|\$\{[^}]*\}/;

/**
 * Whether two texts could be equal once their wildcards and placeholders are filled in. In doubt the answer is true.
 */
export function mayMatch(one: string, other: string): boolean {
  const [left, right] = [one.split(WILD), other.split(WILD)];
  if (left.length === 1 && right.length === 1) return one === other;
  const agree = (a = "", b = "", test: "startsWith" | "endsWith"): boolean =>
    (right.length > 1 && a[test](b)) || (left.length > 1 && b[test](a));
  return agree(left[0], right[0], "startsWith") && agree(left.at(-1), right.at(-1), "endsWith");
}

/** A URL's host name. Only that is compared, since MCP hosts differ in how they match the rest. */
function hostName(url: string): string {
  const authority = url.replace(/\$\{[^}]*\}/g, "*").replace(/^[^/]*\/\//, "").replace(/[/?#][^]*$/, "");
  return authority.replace(/^.*@/, "").replace(/\.?(?::[\d*]+)?$/, "").toLowerCase();
}

function matchesTarget(item: Json, entry: JsonObject): boolean {
  const [pattern, url] = [textMember(item, "serverUrl"), textMember(entry, "url")];
  if (pattern !== undefined && url !== undefined && mayMatch(hostName(pattern), hostName(url))) return true;
  const [words, argv] = [stringsOf(member(item, "serverCommand")), argvOf(entry)];
  return words.length === argv?.length && words.every((word, index) => mayMatch(word, argv[index] ?? ""));
}

/**
 * Why these lists forbid wrapping an entry. Wrapping changes a server's command and hides its URL, which must neither
 * evade a deny list nor fail an allow list.
 */
export function listObstacle(lists: readonly PolicyLists[], entry: JsonObject, renamed = false): Obstacle | undefined {
  const remote = textMember(entry, "url") !== undefined;
  const decides = (item: Json): boolean =>
    member(item, "serverCommand") !== undefined || (remote && member(item, "serverUrl") !== undefined);
  for (const { file, denied } of lists) {
    if (itemsOf(denied).some((item) => matchesTarget(item, entry))) {
      return { reason: `a deny list in ${file} may match its ${remote ? "URL" : "command"}`, unwrap: true };
    }
  }
  for (const { file, allowed } of lists) {
    if (itemsOf(allowed).some(decides)) {
      // A list that names the proxy was written for wrapped entries.
      const namesProxy = itemsOf(allowed).some((item) => findWrapper(stringsOf(member(item, "serverCommand"))));
      return { reason: `an allow list in ${file} goes by command or URL`, unwrap: !namesProxy };
    }
    if (renamed && Array.isArray(allowed)) return { reason: `an allow list in ${file} would not know its copy` };
  }
  return undefined;
}

/** Whether the lists keep the host from running a server of this name, whatever its command. */
export function blocksName(lists: readonly PolicyLists[], name: string): boolean {
  const names = (item: Json): boolean => textMember(item, "serverName") === name;
  if (lists.some(({ denied }) => itemsOf(denied).some(names))) return true;
  const allowed = lists.flatMap((list) => itemsOf(list.allowed));
  return lists.some((list) => Array.isArray(list.allowed)) &&
    allowed.every((item) => textMember(item, "serverName") !== undefined && !names(item));
}
