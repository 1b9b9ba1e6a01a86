import { type CelList, type CelMap, celType, type CelUint, celUint, type CelValue } from "@bufbuild/cel";
import { ExactNumber, foldCase, isList, isObject, type Json, type JsonObject, member } from "../../std/json.ts";

/** Scalars are the CEL library's own values: an `int` is a bigint, and a `double` a number. */
export type Scalar = Exclude<CelValue, CelList | CelMap>;
export type Value = Scalar | readonly Value[] | MapValue;
export type MapKey = string | bigint | boolean;

/** The TypeScript type of each CEL type. */
export interface Types {
  null_type: null;
  bool: boolean;
  int: bigint;
  uint: CelUint;
  double: number;
  string: string;
  bytes: Uint8Array;
  list: readonly Value[];
  map: MapValue;
  type: Scalar;
  timestamp: Scalar;
  duration: Scalar;
}

/** Reading this many characters counts as one step of a condition's budget. */
export const CHARACTERS_PER_STEP = 16;

export class MapValue {
  /** True for an object of the input, and false for a map that the condition spells out. */
  readonly isInput: boolean;
  #source: JsonObject | Map<MapKey, Value>;
  #spellings: Map<string, string[]> | undefined;

  constructor(source: JsonObject | Map<MapKey, Value>) {
    this.#source = source;
    this.isInput = !(source instanceof Map);
  }

  /** An object of the input is converted when a condition first reads it. */
  get entries(): ReadonlyMap<MapKey, Value> {
    if (this.#source instanceof Map) return this.#source;
    const entries = new Map<MapKey, Value>();
    for (const [key, value] of Object.entries(this.#source)) if (value !== undefined) entries.set(key, fromJson(value));
    return this.#source = entries;
  }

  /** Whether the map has another key that a case-insensitive decoder would take for `key`. */
  hasLookalike(key: string): boolean {
    this.#spellings ??= Map.groupBy([...this.entries.keys()].filter((name) => typeof name === "string"), foldKey);
    return this.#spellings.get(foldKey(key))?.some((spelling) => spelling !== key) ?? false;
  }
}

/** The values of a condition's variables. All the conditions that judge one call share their conversion from JSON. */
export class Variables {
  readonly #json: JsonObject;
  readonly #values = new Map<string, Value>();
  #size: number | undefined;

  constructor(json: JsonObject) {
    this.#json = json;
  }

  get(name: string): Value {
    const known = this.#values.get(name);
    if (known !== undefined) return known;
    const json = member(this.#json, name);
    if (json === undefined) throw new Error(`${name} has no value`);
    const value = fromJson(json);
    this.#values.set(name, value);
    return value;
  }

  /** The steps that it takes to read every value once. */
  get size(): number {
    return this.#size ??= sizeOf(this.#json);
  }
}

function sizeOf(json: Json | undefined): number {
  if (typeof json === "string") return 1 + json.length / CHARACTERS_PER_STEP;
  const parts = isList(json) ? json : isObject(json) ? [...Object.keys(json), ...Object.values(json)] : [];
  return parts.reduce<number>((sum, part) => sum + sizeOf(part), 1);
}

function fromJson(json: Json): Value {
  if (isList(json)) return json.map(fromJson);
  if (isObject(json)) return new MapValue(json);
  if (typeof json !== "number" && !(json instanceof ExactNumber)) return json;
  const text = typeof json === "number" ? String(json) : json.text;
  if (!/^-?\d{1,20}$/.test(text)) return Number(text);
  const whole = BigInt(text);
  if (BigInt.asIntN(64, whole) === whole) return whole;
  return BigInt.asUintN(64, whole) === whole ? celUint(whole) : Number(text);
}

export function isListValue(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

export function typeOf(value: Value): keyof Types {
  if (typeof value === "string") return "string";
  if (typeof value === "bigint") return "int";
  if (typeof value === "boolean") return "bool";
  if (isListValue(value)) return "list";
  if (value instanceof MapValue) return "map";
  const { name } = celType(value);
  if (name === "google.protobuf.Timestamp") return "timestamp";
  return name === "google.protobuf.Duration" ? "duration" : name as keyof Types;
}

/** A decoder written in C stops reading a key at a NUL. */
export function untilNul(key: string): string {
  const end = key.indexOf("\0");
  return end < 0 ? key : key.slice(0, end);
}

/** A key as the most lenient decoder reads it. */
export function foldKey(key: string): string {
  return foldCase(untilNul(key));
}
