import {
  canonicalJson,
  isList,
  isObject,
  type Json,
  type JsonObject,
  member,
  textMember,
  valueAt,
} from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";

/** Keys and list positions, from the top of a value down. */
export type Path = readonly (string | number)[];

export interface Leaf {
  readonly path: Path;
  readonly value: Json;
}

const MAX_DEPTH = 8;
const MAX_PARSED = 256 * 1024;
/** Any other key is more likely data than the name of a field, and is not worth remembering. */
const FIELD_NAME = /^[A-Za-z_$][\w$-]{0,63}$/;

/** The scalars and empty containers in a value, keys in order. An `undefined` stands for a part that is passed over. */
export function* leavesOf(value: Json, path: Path = []): Generator<Leaf | undefined> {
  const keys = isList(value) ? value.keys() : isObject(value) ? Object.keys(value).sort() : [];
  let empty = true;
  for (const key of keys) {
    empty = false;
    const usable = path.length < MAX_DEPTH && (typeof key === "number" || FIELD_NAME.test(key));
    if (usable) yield* leavesOf(valueAt(value, [key]) ?? null, [...path, key]);
    else yield undefined;
  }
  if (empty) yield { path, value };
}

/** The inverse of `leavesOf`. */
export function assemble(leaves: readonly Leaf[], depth = 0): Json {
  const [first] = leaves;
  if (first === undefined || first.path.length === depth) return first?.value ?? null;
  const groups = [...Map.groupBy(leaves, ({ path }) => path[depth])];
  const children = groups.map(([key, group]) => [key, assemble(group, depth + 1)] as const);
  return typeof first.path[depth] === "number" ? children.map(([, child]) => child) : Object.fromEntries(children);
}

/** What a next call may take from a result: its structured content, and each text, as JSON where it is that. */
export function contentsOf(result: Json): JsonObject {
  const content = member(result, "content");
  const texts = (isList(content) ? content.slice(0, 16) : []).map((item) => {
    const text = textMember(item, "text");
    if (text === undefined || text.length > MAX_PARSED) return null;
    const parsed = /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
    return parsed?.ok ? parsed.value : text;
  });
  return { structured: member(result, "structuredContent") ?? null, texts };
}

export function same(a: Json | undefined, b: Json): boolean {
  return a === b || (typeof a === "object" && typeof b === "object" && canonicalJson(a) === canonicalJson(b));
}

export function textOf(value: Json): string {
  return typeof value === "string" ? value : canonicalJson(value);
}
