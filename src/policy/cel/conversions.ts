import { CelScalar, celType, listType, mapType } from "@bufbuild/cel";
import { quote } from "../../std/text.ts";
import { fromLibrary, LIBRARY_COST, libraryFunction, type Overload, overload } from "./overload.ts";
import { isListValue, MapValue, type Scalar, type Value } from "./values.ts";

const { INT, UINT, DOUBLE, BOOL, STRING, BYTES, NULL, TYPE, DYN } = CelScalar;
const LIST = listType(DYN);
const MAP = mapType(DYN, DYN);

/** The types that a condition can name, as in `type(x) == string`. */
export const TYPES: ReadonlyMap<string, Scalar> = new Map(
  [INT, UINT, DOUBLE, BOOL, STRING, BYTES, NULL, TYPE, LIST, MAP].map((type) => [type.name, type]),
);

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d{1,9})?(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/;
const UTF_8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const toTimestamp = libraryFunction("timestamp(a)");

/** The CEL library parses with JavaScript's lenient functions, which take "" for 0. It gets only text that is valid. */
function fromString(type: string, isValid: (text: string) => boolean): Overload {
  const convert = libraryFunction(`${type}(a)`);
  return overload(type, ["string"], (_, text) => {
    if (!isValid(text)) throw new Error(`${type}() cannot convert ${quote(text)}`);
    return convert(text);
  }, LIBRARY_COST);
}

/** `Date` takes 31 February for a day in March, so a real date is one that it gives back unchanged. */
function isTimestamp(text: string): boolean {
  const local = RFC_3339.exec(text)?.[1];
  return local !== undefined && new Date(`${local}Z`).toJSON()?.startsWith(local) === true;
}

function typeValue(value: Value): Scalar {
  return isListValue(value) ? LIST : value instanceof MapValue ? MAP : celType(value);
}

export const CONVERSIONS: readonly Overload[] = [
  fromString("int", (text) => /^[+-]?\d{1,64}$/.test(text)),
  ...fromLibrary("int", "int(a)", ["int"], ["uint"], ["double"], ["timestamp"]),
  fromString("uint", (text) => /^\d{1,64}$/.test(text)),
  ...fromLibrary("uint", "uint(a)", ["int"], ["uint"], ["double"]),
  fromString("double", (text) => DECIMAL.test(text) && Number.isFinite(Number(text))),
  ...fromLibrary("double", "double(a)", ["int"], ["uint"], ["double"]),
  ...fromLibrary("bool", "bool(a)", ["bool"], ["string"]),
  ...fromLibrary("bytes", "bytes(a)", ["bytes"], ["string"]),
  overload("string", ["bytes"], (_, bytes) => UTF_8.decode(bytes)),
  ...fromLibrary("string", "string(a)", ["string"], ["bool"], ["int"], ["uint"], ["double"]),
  ...fromLibrary("string", "string(a)", ["timestamp"], ["duration"]),
  fromString("timestamp", isTimestamp),
  overload("timestamp", ["int"], (_, seconds) => toTimestamp(new Date(Number(seconds) * 1000).toJSON()), LIBRARY_COST),
  overload("timestamp", ["timestamp"], (_, timestamp) => timestamp),
  fromString("duration", (text) => /\d/.test(text)),
  overload("duration", ["duration"], (_, duration) => duration),
  overload("type", ["any"], (_, value) => typeValue(value)),
  overload("dyn", ["any"], (_, value) => value),
];
