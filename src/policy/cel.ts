import {
  celEnv,
  celFunc,
  type CelInput,
  CelScalar,
  type CelValue,
  isCelError,
  isCelList,
  isCelUint,
  parse,
  plan,
} from "@bufbuild/cel";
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
const { STRING, BOOL, DYN } = CelScalar;
/** No rule can spell a name with an `@`; `guardComparison` puts these two in. */
const GUARDS = [
  celFunc("@like", [DYN, STRING], DYN, like),
  celFunc("@items_like", [DYN, STRING], DYN, (list, kinds) => {
    if (isCelList(list)) { for (const item of list) like(item, kinds); }
    return list;
  }),
];
const ENVIRONMENT = celEnv({
  funcs: [...strings, ...GUARDS, celFunc("within", [STRING, STRING], BOOL, within)],
  re2: { compile: (pattern) => PATTERNS.get(pattern) ?? RE2JS.compile(pattern) },
});
const TYPE_NAMES = ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];

/** Compiles one `when`. Throws on bad syntax, and on a name, function, pattern or folder that could never work. */
export function compileCondition(text: string): Condition {
  const parsed = parse(text);
  prepare(parsed.expr, ["args", ...TYPE_NAMES]);
  return plan(ENVIRONMENT, parsed);
}

/** Checks each name, and guards each comparison. */
function prepare(expr: Expr | undefined, scope: readonly string[]): void {
  const kind = expr?.exprKind;
  const check = (...children: (Expr | undefined)[]): void => children.forEach((child) => prepare(child, scope));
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
    prepare(loopStep, [...scope, iterVar, accuVar]);
  } else if (kind?.case === "callExpr") {
    const { function: name, target, args } = kind.value;
    if (/^[a-z]/i.test(name)) checkFunction(name, target !== undefined, args);
    check(target, ...args);
    guardComparison(name, args);
  }
}

/**
 * To CEL, `"true" == true` is simply false, so the call would slip past a rule and reach a server that takes the one
 * for the other. A value that is compared with a literal must therefore be of its kind.
 */
function guardComparison(operator: string, operands: Expr[]): void {
  const [left, right] = operands;
  if (!left || !right || !["_==_", "_!=_", "@in"].includes(operator)) return;
  const listed = right.exprKind.case === "listExpr" ? right.exprKind.value.elements : [];
  operands[0] = guarded("@like", left, operator === "@in" ? listed : [right]);
  operands[1] = guarded(operator === "@in" ? "@items_like" : "@like", right, [left]);
}

function guarded(guard: string, expr: Expr, others: readonly Expr[]): Expr {
  const kinds = [...new Set(others.map((other) => kindOf(literalOf(other))))];
  if (kinds.length === 0 || kinds.includes(undefined) || literalOf(expr) !== undefined) return expr;
  const call = parse(`guard(value, "${kinds.join(" or ")}")`).expr;
  if (call?.exprKind.case !== "callExpr") throw new Error("a comparison cannot be guarded");
  call.exprKind.value.function = guard;
  call.exprKind.value.args[0] = expr;
  return call;
}

/** A null stands for a missing value, and equals no literal. */
function like(value: CelValue, kinds: string): CelValue {
  if (value === null || kinds.includes(kindOf(value) ?? "other")) return value;
  throw new Error(`a value that is compared with a ${kinds} has another type`);
}

function kindOf(value: unknown): "string" | "boolean" | "number" | undefined {
  const type = isCelUint(value) ? "number" : typeof value;
  return type === "bigint" ? "number" : type === "string" || type === "boolean" || type === "number" ? type : undefined;
}

function literalOf(expr: Expr | undefined): unknown {
  const constant = expr?.exprKind.case === "constExpr" ? expr.exprKind.value.constantKind : undefined;
  return constant?.case === "nullValue" ? null : constant?.value;
}

function checkFunction(name: string, isMethod: boolean, args: readonly Expr[]): void {
  const overloads = [...ENVIRONMENT.funcs.find(name) ?? []];
  if (overloads.length === 0) {
    const names = [...ENVIRONMENT.funcs].map((func) => func.name).filter((known) => /^[a-z]+$/i.test(known));
    throw new Error(`unknown function ${quote(name)}${suggest(name, names)}`);
  }
  if (!overloads.some((func) => (func.target !== undefined) === isMethod && func.arguments.length === args.length)) {
    throw new Error(`${quote(name)} is not called that way`);
  }
  const literal = literalOf(args.at(-1));
  if (typeof literal !== "string") return;
  if (name === "matches") PATTERNS.set(literal, RE2JS.compile(literal));
  if (name === "within") checkFolder(literal);
}

function checkFolder(folder: string): void {
  try {
    within(folder, folder);
  } catch {
    throw new Error(`within() cannot use the folder ${quote(folder)}; write out its full path`);
  }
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
