import { isList, isObject, type Json, type JsonObject, member, valueAt } from "../std/json.ts";
import type { KeyPath } from "./syntax/syntax.ts";

/** The items of a list. Anything else has none. */
export function itemsOf(value: Json | undefined): readonly Json[] {
  return isList(value) ? value : [];
}

/** The members of an object. Anything else has none. */
export function membersOf(value: Json | undefined): [string, Json][] {
  if (!isObject(value)) return [];
  return Object.entries(value).filter((entry): entry is [string, Json] => entry[1] !== undefined);
}

export function stringsOf(value: Json | undefined): string[] {
  return itemsOf(value).filter((item) => typeof item === "string");
}

/** Deep equality, ignoring the order of keys. */
export function same(one: Json | undefined, other: Json | undefined): boolean {
  if (one === other) return true;
  if (isList(one) && isList(other)) {
    return one.length === other.length && one.every((item, index) => same(item, other[index]));
  }
  if (!isObject(one) || !isObject(other)) return false;
  const members = membersOf(one);
  return members.length === membersOf(other).length && members.every(([key, value]) => same(value, member(other, key)));
}

/** A copy of `whole` with `value` at `path`. `undefined` removes a member. */
export function withValue(whole: Json | undefined, path: KeyPath, value: Json | undefined): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const child = withValue(valueAt(whole, [step]), rest, value);
  if (typeof step === "number") return itemsOf(whole).with(step, child ?? null);
  return merged(isObject(whole) ? whole : {}, { [step]: child });
}

/** A copy of an object with some members changed, and those that are `undefined` removed. */
export function merged(object: JsonObject, changes: JsonObject): JsonObject {
  return Object.fromEntries(membersOf({ ...object, ...changes }));
}
