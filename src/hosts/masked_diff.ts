import { isList, isObject, type Json, member } from "../std/json.ts";
import { membersOf, same, stringsOf } from "./values.ts";
import { findWrapper } from "./wrapper.ts";

const MASK = "***";
/** Keys whose values are no secret: a program, a transport's name, or names of variables. */
const PLAIN = ["command", "type", "transport", "transportType", "env_vars", "env_http_headers", "bearer_token_env_var"];

function maskUrl(url: string): string {
  const [, scheme, host, rest] = /^(https?:\/\/)(?:[^/?#]*@)?([^/?#]*)([^]*)$/i.exec(url) ?? [];
  return scheme === undefined ? MASK : `${scheme}${host}${rest && rest !== "/" ? `/${MASK}` : ""}`;
}

/**
 * Shows the proxy's flags and the server's program. The server's arguments are all masked, since any may be a secret.
 */
function maskArgs(entry: Json | undefined): string[] {
  const args = stringsOf(member(entry, "args"));
  const found = findWrapper([String(member(entry, "command")), ...args]);
  if (!found?.usualFlags || found.outer.length > 0) return args.map(() => MASK);
  const hidden = args.length - Math.max(0, found.server.length - 1);
  return args.map((word, at) => at >= hidden ? MASK : word.endsWith(found.remote?.url || "\0") ? maskUrl(word) : word);
}

function mask(value: Json): Json {
  if (isList(value)) return value.map(mask);
  if (isObject(value)) return Object.fromEntries(membersOf(value).map(([key, child]) => [key, mask(child)]));
  return MASK;
}

function show(entry: Json | undefined, key: string, value: Json): string {
  if (key === "args") return JSON.stringify(maskArgs(entry));
  if (typeof value === "string" && /url$/i.test(key)) return JSON.stringify(maskUrl(value));
  return JSON.stringify(PLAIN.includes(key) && (key !== "transport" || !isObject(value)) ? value : mask(value));
}

/** The members in which two entries differ, as `-` and `+` lines. Every value that could be a secret is masked. */
export function maskedDiff(before: Json | undefined, after: Json | undefined): string[] {
  const side = (sign: string, entry: Json | undefined, other: Json | undefined): string[] =>
    membersOf(entry).filter(([key, value]) => !same(value, member(other, key)))
      .map(([key, value]) => `${sign} ${key}: ${show(entry, key, value)}`);
  return [...side("-", before, after), ...side("+", after, before)];
}
