import { suggest } from "../../std/suggest.ts";
import { quote } from "../../std/text.ts";
import { within } from "../path_within.ts";
import { CONVERSIONS } from "./conversions.ts";
import type { Evaluation } from "./evaluation.ts";
import { FORMAT } from "./format.ts";
import { OPERATORS } from "./operators.ts";
import { type Overload, overload } from "./overload.ts";
import { literalPattern, MATCHES } from "./patterns.ts";
import { codePointCount, STRING_METHODS } from "./strings.ts";
import { TIME_METHODS } from "./time.ts";
import { isListValue, typeOf, type Value } from "./values.ts";

/** Every function, method and operator that a condition can call, by name. */
const OVERLOADS = Map.groupBy([
  ...OPERATORS,
  ...CONVERSIONS,
  ...STRING_METHODS,
  ...TIME_METHODS,
  ...MATCHES,
  FORMAT,
  ...["size", ".size"].flatMap((name) => [
    overload(name, ["string"], (_, text) => BigInt(codePointCount(text))),
    overload(name, ["bytes"], (_, bytes) => BigInt(bytes.length)),
    overload(name, ["list"], (_, list) => BigInt(list.length)),
    overload(name, ["map"], (_, map) => BigInt(map.entries.size)),
  ]),
  overload("within", ["string", "string"], (_, path, folder) => within(path, folder), 10),
], ({ name }) => name);

/** The overloads of a function that take `count` arguments. Throws if there are none. */
export function findOverloads(name: string, count: number): readonly Overload[] {
  const found = OVERLOADS.get(name)?.filter(({ parameters }) => parameters.length === count);
  if (found?.length) return found;
  const names = [...new Set([...OVERLOADS.keys()].map(plainName))].filter((known) => /^[a-z]+$/i.test(known));
  const plain = plainName(name);
  if (names.includes(plain)) throw new Error(`${quote(plain)} is not called that way`);
  throw new Error(`unknown function ${quote(plain)}${suggest(plain, names)}`);
}

function plainName(name: string): string {
  return name.replace(/^[._@]|_$/g, "");
}

/** Throws if a function could never use this literal as its last argument. */
export function checkLiteral(name: string, literal: string): void {
  if (plainName(name) === "matches") literalPattern(literal);
  if (name !== "within") return;
  try {
    within(literal, literal);
  } catch {
    throw new Error(`within() cannot use the folder ${quote(literal)}; write out its full path`);
  }
}

/** Calls the overload that suits the arguments' types. */
export function callOverload(evaluation: Evaluation, overloads: readonly Overload[], args: readonly Value[]): Value {
  const types = args.map(typeOf);
  const found = overloads.find(({ parameters }) =>
    parameters.every((type, at) => type === "any" || type === types[at])
  );
  if (!found) {
    throw new Error(`${quote(plainName(overloads[0]?.name ?? ""))} cannot be applied to (${types.join(", ")})`);
  }
  let fromKey = false;
  for (const [at, arg] of args.entries()) {
    // A function that takes any type pays for what it reads of the value itself.
    if (found.parameters[at] === "any") continue;
    if (typeof arg === "string" || arg instanceof Uint8Array) evaluation.spendOnText(arg.length);
    fromKey ||= evaluation.isKey(arg);
  }
  const result = found.call(evaluation, ...args);
  if (fromKey) {
    for (const part of isListValue(result) ? result : [result]) if (typeof part === "string") evaluation.markKey(part);
  }
  return result;
}
