import { isCelType, isCelUint } from "@bufbuild/cel";
import { quote } from "../../std/text.ts";
import { caseError, type Evaluation, lookalikeError } from "./evaluation.ts";
import { fromLibrary, libraryFunction, type Overload, overload } from "./overload.ts";
import { foldKey, isListValue, type MapKey, MapValue, type Scalar, typeOf, type Value } from "./values.ts";

const NUMBERS = ["int", "uint", "double"] as const;
const SAME_NUMBERS = NUMBERS.map((type) => [type, type] as const);
const BOOLEAN_WORD = /^\s*(?:true|false|yes|no|on|off|[tfyn01])\s*$/i;
const libraryEquals = libraryFunction("a == b");

/** Undefined for a value that is no number. JavaScript compares a bigint with a number exactly. */
function numberOf(value: Value): bigint | number | undefined {
  if (typeof value === "bigint" || typeof value === "number") return value;
  return isCelUint(value) ? value.value : undefined;
}

function kindOf(value: Value): string {
  return numberOf(value) === undefined ? typeOf(value) : "number";
}

/**
 * In plain CEL `"true" == true` is false, so the call would slip past a rule and reach a server that takes the one for
 * the other. Here values of different types fail to compare, at any depth. A null is unequal to everything else.
 */
function equals(evaluation: Evaluation, a: Value, b: Value): boolean {
  evaluation.spend(1);
  if (typeof a === "string" && typeof b === "string") return equalStrings(evaluation, a, b);
  if (a === null || b === null) return a === b;
  if (kindOf(a) !== kindOf(b)) throw new Error(`a ${kindOf(a)} is compared with a ${kindOf(b)}`);
  const [x, y] = [numberOf(a), numberOf(b)];
  if (x !== undefined && y !== undefined) return x <= y && x >= y;
  if (isListValue(a) && isListValue(b)) {
    return a.length === b.length && a.every((item, at) => equals(evaluation, item, b[at] ?? null));
  }
  if (a instanceof MapValue && b instanceof MapValue) return equalMaps(evaluation, a, b);
  if (isCelType(a) && isCelType(b)) return a.name === b.name;
  if (a instanceof Uint8Array) evaluation.spendOnText(a.length);
  return typeof a === "boolean" ? a === b : libraryEquals(a as Scalar, b as Scalar) === true;
}

function equalStrings(evaluation: Evaluation, a: string, b: string): boolean {
  if (a.length === b.length) evaluation.spendOnText(a.length);
  if (a === b) return true;
  if (!evaluation.isKey(a) && !evaluation.isKey(b)) return false;
  evaluation.spendOnText(a.length + b.length);
  if (foldKey(a) === foldKey(b)) throw caseError(evaluation.isKey(a) ? b : a);
  return false;
}

function equalMaps(evaluation: Evaluation, a: MapValue, b: MapValue): boolean {
  // Every key is looked up in the other map, so that a key in another case fails whatever else differs.
  const missing = (from: MapValue, to: MapValue): number =>
    [...from.entries.keys()].filter((key) => lookUp(evaluation, to, key) === undefined).length;
  return missing(a, b) + missing(b, a) === 0 &&
    [...a.entries].every(([key, value]) => equals(evaluation, value, b.entries.get(key) ?? null));
}

/** `value in [...]` for a list that the condition spells out, where items of several types are meant as alternatives. */
export function inLiteralList(evaluation: Evaluation, value: Value, items: readonly Value[]): boolean {
  const kind = kindOf(value);
  const sameKind = items.filter((item) => kindOf(item) === kind);
  if (sameKind.length === 0 || sameKind.length === items.length) return inList(evaluation, value, items);
  if (inList(evaluation, value, sameKind)) return true;
  if (typeof value === "string") evaluation.spendOnText(value.length * items.length);
  return inList(evaluation, value, items.filter((item) => mayConvert(value, item) || mayConvert(item, value)));
}

/** Whether a lenient server could convert `value` to the type of `other`, which differs from its own. */
function mayConvert(value: Value, other: Value): boolean {
  const kind = kindOf(other);
  if (typeof value !== "string") return kind === "bool" && [0, 1].includes(Number(numberOf(value)));
  if (kind === "number") return /^\s*[+-]?\.?\p{Nd}/u.test(value);
  return kind === "bool" ? BOOLEAN_WORD.test(value) : (kind === "list" || kind === "map") && /^\s*[[{]/.test(value);
}

function inList(evaluation: Evaluation, value: Value, items: readonly Value[]): boolean {
  return evaluation.decide(true, items, (item) => equals(evaluation, value, item));
}

export function toMapKey(value: Value): MapKey {
  if (typeof value === "string" || typeof value === "boolean") return value;
  const number = numberOf(value);
  if (number === undefined || (typeof number === "number" && !Number.isInteger(number))) {
    throw new Error(`a ${typeOf(value)} cannot be a key or an index`);
  }
  return BigInt(number);
}

/** Every way of reading a map ends here. Undefined if the map lacks the key. */
export function lookUp(evaluation: Evaluation, map: Value, value: Value): Value | undefined {
  if (!(map instanceof MapValue)) throw new Error(`a ${typeOf(map)} has no fields`);
  if (value === null) return undefined;
  const key = toMapKey(value);
  evaluation.spend(1);
  if (typeof key === "string") {
    evaluation.spendOnText(key.length);
    if (map.isInput && map.hasLookalike(key)) throw lookalikeError(key);
  }
  const found = map.entries.get(key);
  if (found !== undefined) return found;
  if (typeof key === "string" && evaluation.isKey(key) && map.hasLookalike(key)) throw caseError(key);
  // As with equality, the key 7 must not silently miss the key "7".
  const keys = map.isInput ? [""] : [...map.entries.keys()];
  if (keys.length > 0 && !keys.some((other) => typeof other === typeof key)) {
    throw new Error(`a ${kindOf(key)} is looked up among keys of another type`);
  }
  return undefined;
}

export function readField(evaluation: Evaluation, map: Value, key: Value): Value {
  const value = lookUp(evaluation, map, key);
  if (value === undefined) throw new Error(`no such key${typeof key === "string" ? `: ${quote(key)}` : ""}`);
  return value;
}

function readItem(_: Evaluation, list: readonly Value[], index: Value): Value {
  const at = toMapKey(index);
  const item = typeof at === "bigint" ? list[Number(at)] : undefined;
  if (item === undefined) throw new Error("the list has no such index");
  return item;
}

/** CEL orders strings by code point, and JavaScript by UTF-16 unit. */
export function compareStrings(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

function ordering(operator: string, holds: (a: bigint | number, b: bigint | number) => boolean): Overload[] {
  const name = `_${operator}_`;
  const others = (["bool", "bytes", "timestamp", "duration"] as const).map((type) => [type, type]);
  const numbers = (_: Evaluation, a: Value, b: Value): boolean => holds(numberOf(a) ?? NaN, numberOf(b) ?? NaN);
  return [
    ...NUMBERS.flatMap((left) => NUMBERS.map((right) => overload(name, [left, right], numbers))),
    overload(name, ["string", "string"], (_, a, b) => holds(compareStrings(a, b), 0)),
    ...fromLibrary(name, `a ${operator} b`, ...others),
  ];
}

export const OPERATORS: readonly Overload[] = [
  overload("!_", ["bool"], (_, value) => !value),
  overload("_==_", ["any", "any"], equals),
  overload("_!=_", ["any", "any"], (evaluation, a, b) => !equals(evaluation, a, b)),
  ...ordering("<", (a, b) => a < b),
  ...ordering("<=", (a, b) => a <= b),
  ...ordering(">", (a, b) => a > b),
  ...ordering(">=", (a, b) => a >= b),
  overload("@in", ["any", "list"], inList),
  overload("@in", ["any", "map"], (evaluation, key, map) => lookUp(evaluation, map, key) !== undefined),
  overload("_[_]", ["list", "any"], readItem),
  overload("_[_]", ["map", "any"], readField),
  overload("_+_", ["string", "string"], (_, a, b) => a + b),
  overload("_+_", ["list", "list"], (evaluation, a, b) => {
    evaluation.spend(a.length + b.length);
    return [...a, ...b];
  }),
  ...fromLibrary("_+_", "a + b", ...SAME_NUMBERS, ["bytes", "bytes"], ["duration", "duration"]),
  ...fromLibrary("_+_", "a + b", ["timestamp", "duration"], ["duration", "timestamp"]),
  ...fromLibrary("_-_", "a - b", ...SAME_NUMBERS, ["duration", "duration"]),
  ...fromLibrary("_-_", "a - b", ["timestamp", "duration"], ["timestamp", "timestamp"]),
  ...fromLibrary("_*_", "a * b", ...SAME_NUMBERS),
  ...fromLibrary("_/_", "a / b", ...SAME_NUMBERS),
  ...fromLibrary("_%_", "a % b", ["int", "int"], ["uint", "uint"]),
  ...fromLibrary("-_", "-a", ["int"], ["double"]),
];
