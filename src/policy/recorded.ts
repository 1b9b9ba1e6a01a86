import { canonicalJson, ExactNumber, isList, isObject, type Json, type JsonObject } from "../std/json.ts";
import type { ArgumentPath } from "./argument_path.ts";

/** Keeps a log line within the nesting depth that the log's readers can parse. */
export const MAX_RECORDED_DEPTH = 32;
/** The longest subject that is masked. The limit bounds the time spent searching the recorded arguments for it. */
export const MAX_MASKED_SUBJECT = 4096;
const MASK = "[subject]";

/**
 * Picks the arguments at `paths` for the log. `subject` is the pseudonymized value, if any: every occurrence of its text
 * in those arguments is masked, whatever its case. Returns undefined if an argument is nested too deep.
 */
export function recordArguments(
  paths: readonly ArgumentPath[],
  args: JsonObject,
  subject: Json | undefined,
): JsonObject | undefined {
  const values = paths.map((path) => [path.text, path.read(args)] as const);
  if (values.some(([, value]) => depthOf(value) > MAX_RECORDED_DEPTH)) return undefined;
  const secrets = leaves(subject).filter((text) => text !== "").sort((a, b) => b.length - a.length);
  const source = secrets.map((text) => text.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&")).join("|");
  const pattern = source === "" ? undefined : new RegExp(source, "giu");
  return Object.fromEntries(values.map(([name, value]) => [name, pattern && value ? mask(value, pattern) : value]));
}

function children(value: Json | undefined): readonly (Json | undefined)[] {
  return isList(value) ? value : isObject(value) ? Object.values(value) : [];
}

function depthOf(value: Json | undefined): number {
  return children(value).reduce<number>((deepest, child) => Math.max(deepest, 1 + depthOf(child)), 0);
}

function leaves(value: Json | undefined): string[] {
  if (typeof value === "string") return [value.trim()];
  return isNumber(value) ? [canonicalJson(value)] : children(value).flatMap(leaves);
}

function isNumber(value: Json | undefined): value is number | ExactNumber {
  return typeof value === "number" || value instanceof ExactNumber;
}

function mask(value: Json, pattern: RegExp): Json {
  if (typeof value === "string") return value.replace(pattern, MASK);
  if (isList(value)) return value.map((item) => mask(item, pattern));
  if (isObject(value)) {
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([key, child]) => [mask(key, pattern), mask(child ?? null, pattern)]));
  }
  return isNumber(value) && canonicalJson(value).replace(pattern, "") === "" ? MASK : value;
}
