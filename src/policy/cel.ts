import { celEnv, celFunc, type CelInput, CelScalar, isCelError, parse, plan } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import { RE2JS } from "@bufbuild/re2";
import { ExactNumber, foldCase, isList, isObject, type Json, type JsonObject } from "../bytes/json.ts";
import { suggest } from "../bytes/nearest.ts";
import { causeOf, quote } from "../bytes/text.ts";
import type { Match, Matcher } from "./policy.ts";
import { within } from "./within.ts";

type Expr = NonNullable<ReturnType<typeof parse>["expr"]>;

export type Condition = (bindings: { args: CelInput }) => unknown;

/** The library compiles a pattern at each use. Those that rules spell out are compiled once, when the mapping loads. */
const PATTERNS = new Map<string, RE2JS>();
const { STRING, BOOL } = CelScalar;
const ENVIRONMENT = celEnv({
  funcs: [...strings, celFunc("within", [STRING, STRING], BOOL, within)],
  re2: { compile: (pattern) => PATTERNS.get(pattern) ?? RE2JS.compile(pattern) },
});
const TYPE_NAMES = ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];

/** Compiles one `when`. Throws on bad syntax, and on a name, function or pattern that could never work. */
export function compileCondition(text: string): Condition {
  const parsed = parse(text);
  checkNames(parsed.expr, ["args", ...TYPE_NAMES]);
  return plan(ENVIRONMENT, parsed);
}

function checkNames(expr: Expr | undefined, scope: readonly string[]): void {
  const kind = expr?.exprKind;
  const check = (...children: (Expr | undefined)[]): void => children.forEach((child) => checkNames(child, scope));
  if (kind?.case === "identExpr" && !scope.includes(kind.value.name)) {
    throw new Error(`unknown name ${quote(kind.value.name)}; an argument is read as args.NAME`);
  } else if (kind?.case === "selectExpr") check(kind.value.operand);
  else if (kind?.case === "listExpr") check(...kind.value.elements);
  else if (kind?.case === "structExpr") {
    for (const { keyKind, value } of kind.value.entries) {
      check(value, keyKind.case === "mapKey" ? keyKind.value : value);
    }
  } else if (kind?.case === "comprehensionExpr") {
    const { iterRange, iterVar, accuVar, loopStep } = kind.value;
    check(iterRange);
    checkNames(loopStep, [...scope, iterVar, accuVar]);
  } else if (kind?.case === "callExpr") {
    const { function: name, target, args } = kind.value;
    if (/^[a-z]/i.test(name)) checkFunction(name, target !== undefined, args);
    check(target, ...args);
  }
}

function checkFunction(name: string, isMethod: boolean, args: readonly Expr[]): void {
  const overloads = [...ENVIRONMENT.funcs.find(name) ?? []];
  if (overloads.length === 0) {
    throw new Error(`unknown function ${quote(name)}${suggest(name, [...ENVIRONMENT.funcs].map((func) => func.name))}`);
  }
  if (!overloads.some((func) => (func.target !== undefined) === isMethod && func.arguments.length === args.length)) {
    throw new Error(`${quote(name)} is not called that way`);
  }
  const last = args.at(-1)?.exprKind;
  const literal = last?.case === "constExpr" ? last.value.constantKind : undefined;
  if (name === "matches" && literal?.case === "stringValue") PATTERNS.set(literal.value, RE2JS.compile(literal.value));
}

/** Finds the first condition that holds, or the first that fails. */
export function matcher(conditions: readonly Condition[]): Matcher {
  return (args): Match | undefined => {
    const doubt: Doubt = { key: undefined };
    const bindings = { args: toCel(args, doubt) };
    for (const [index, condition] of conditions.entries()) {
      let result: unknown;
      try {
        result = condition(bindings);
      } catch (error) {
        return { index, failure: causeOf(error) };
      }
      if (doubt.key !== undefined) {
        return { index, failure: `an argument differs only by case from ${quote(doubt.key)}` };
      }
      if (isCelError(result)) return { index, failure: result.message };
      if (typeof result !== "boolean") return { index, failure: "it gives neither true nor false" };
      if (result) return { index };
    }
    return undefined;
  };
}

/** Set when a rule reads a key that the call also spells in another case: a server might read that one. */
interface Doubt {
  key: string | undefined;
}

function toCel(value: Json, doubt: Doubt): CelInput {
  if (isList(value)) return value.map((item) => toCel(item, doubt));
  if (isObject(value)) return new Fields(value, doubt);
  if (typeof value !== "number" && !(value instanceof ExactNumber)) return value;
  const text = typeof value === "number" ? String(value) : value.text;
  const whole = /^-?\d{1,19}$/.test(text) ? BigInt(text) : undefined;
  return whole !== undefined && BigInt.asIntN(64, whole) === whole ? whole : Number(text);
}

/** An object of the call. Every way of reading a key in CEL ends in `get`. */
class Fields extends Map<string, CelInput> {
  readonly #doubt: Doubt;
  #spellings: Map<string, string[]> | undefined;

  constructor(object: JsonObject, doubt: Doubt) {
    super();
    this.#doubt = doubt;
    for (const key of Object.keys(object)) this.set(key, toCel(object[key] ?? null, doubt));
  }

  override get(key: string): CelInput | undefined {
    this.#spellings ??= Map.groupBy(this.keys(), foldKey);
    const spellings = typeof key === "string" ? this.#spellings.get(foldKey(key)) : undefined;
    if (spellings?.some((spelling) => spelling !== key)) this.#doubt.key = key;
    return super.get(key);
  }
}

function foldKey(key: string): string {
  const end = key.indexOf("\0");
  return foldCase(end < 0 ? key : key.slice(0, end));
}
