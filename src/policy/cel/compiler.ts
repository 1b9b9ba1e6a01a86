import { celUint, type parse } from "@bufbuild/cel";
import { quote } from "../../std/text.ts";
import { TYPES } from "./conversions.ts";
import { type Evaluation, type Program, toBoolean } from "./evaluation.ts";
import { callOverload, checkLiteral, findOverloads } from "./functions.ts";
import { inLiteralList, lookUp, readField, toMapKey } from "./operators.ts";
import { CHARACTERS_PER_STEP, isListValue, type MapKey, MapValue, typeOf, type Value } from "./values.ts";

type Expr = NonNullable<ReturnType<typeof parse>["expr"]>;
type Node<Case> = Extract<Expr["exprKind"], { case: Case }>["value"];
type Evaluate = (evaluation: Evaluation) => Value;
/** The variables of the enclosing macros, outermost first. */
type Scope = readonly string[];

/** Turns the syntax tree of one condition into closures. */
export class Compiler implements Program {
  cost = 0;
  readonly literals = new Set<string>();
  readonly #variables: readonly string[];

  constructor(variables: readonly string[]) {
    this.#variables = variables;
  }

  compile(expr: Expr | undefined, scope: Scope): Evaluate {
    const kind = expr?.exprKind;
    this.cost++;
    switch (kind?.case) {
      case "constExpr":
        return this.#constant(kind.value);
      case "identExpr":
        return this.#name(kind.value.name, scope);
      case "selectExpr":
        return this.#field(kind.value, scope);
      case "listExpr":
        return this.#list(kind.value.elements, scope);
      case "structExpr":
        return this.#map(kind.value, scope);
      case "callExpr":
        return this.#call(kind.value, scope);
      case "comprehensionExpr":
        return this.#macro(kind.value, scope);
      default:
        throw new Error("an expression is missing");
    }
  }

  #constant({ constantKind: kind }: Node<"constExpr">): Evaluate {
    if (kind.case === "stringValue") {
      this.literals.add(kind.value);
      this.cost += kind.value.length / CHARACTERS_PER_STEP;
    }
    const value = kind.case === "nullValue" ? null : kind.case === "uint64Value" ? celUint(kind.value) : kind.value;
    return () => value as Value;
  }

  #name(name: string, scope: Scope): Evaluate {
    const depth = scope.lastIndexOf(name);
    if (depth >= 0) return ({ items }) => items[depth] ?? null;
    if (this.#variables.includes(name)) return ({ variables }) => variables.get(name);
    const type = TYPES.get(name);
    if (type !== undefined) return () => type;
    const hint = this.#variables.includes("args")
      ? "an argument is read as args.NAME"
      : `this condition can read ${this.#variables.join(", ")}`;
    throw new Error(`unknown name ${quote(name)}; ${hint}`);
  }

  #field({ operand, field, testOnly }: Node<"selectExpr">, scope: Scope): Evaluate {
    const map = this.compile(operand, scope);
    // Unlike in plain CEL, has() takes a null for a missing value, as most servers do.
    if (testOnly) return (evaluation) => (lookUp(evaluation, map(evaluation), field) ?? null) !== null;
    return (evaluation) => readField(evaluation, map(evaluation), field);
  }

  #list(elements: readonly Expr[], scope: Scope): (evaluation: Evaluation) => Value[] {
    const items = elements.map((element) => this.compile(element, scope));
    return (evaluation) => items.map((item) => item(evaluation));
  }

  #map({ messageName, entries }: Node<"structExpr">, scope: Scope): Evaluate {
    if (messageName !== "") throw new Error(`unknown type ${quote(messageName)}`);
    const pairs = entries.map(({ keyKind, value }) => ({
      key: this.compile(keyKind.case === "mapKey" ? keyKind.value : undefined, scope),
      value: this.compile(value, scope),
    }));
    return (evaluation) => {
      const map = new Map<MapKey, Value>();
      for (const pair of pairs) {
        const key = pair.key(evaluation);
        if (typeof key === "number") throw new Error("a double cannot be a key");
        if (typeof key === "string") evaluation.spendOnText(key.length);
        map.set(toMapKey(key), pair.value(evaluation));
      }
      if (map.size < pairs.length) throw new Error("a key appears twice in a map");
      return new MapValue(map);
    };
  }

  #call({ function: operator, target, args }: Node<"callExpr">, scope: Scope): Evaluate {
    const compile = (expr: Expr | undefined): Evaluate => this.compile(expr, scope);
    if (operator === "_||_" || operator === "_&&_") {
      const terms = args.map(compile);
      return (evaluation) => evaluation.decide(operator === "_||_", terms, (term) => term(evaluation));
    }
    if (operator === "_?_:_") {
      const [test, then, otherwise] = [compile(args[0]), compile(args[1]), compile(args[2])];
      return (evaluation) => toBoolean(test(evaluation)) ? then(evaluation) : otherwise(evaluation);
    }
    const last = args.at(-1)?.exprKind;
    if (operator === "@in" && last?.case === "listExpr") {
      const [value, items] = [compile(args[0]), this.#list(last.value.elements, scope)];
      return (evaluation) => inLiteralList(evaluation, value(evaluation), items(evaluation));
    }
    const name = target ? `.${operator}` : operator;
    const operands = target ? [target, ...args] : args;
    const overloads = findOverloads(name, operands.length);
    const literal = last?.case === "constExpr" ? last.value.constantKind : undefined;
    if (literal?.case === "stringValue") checkLiteral(name, literal.value);
    this.cost += Math.max(...overloads.map(({ cost }) => cost));
    const values = this.#list(operands, scope);
    return (evaluation) => callOverload(evaluation, overloads, values(evaluation));
  }

  /**
   * The parser expands each macro into a fold, whose step copies the list that it has built so far. The macro is
   * recognised by that step, and run as a plain loop:
   *
   * - `exists` and `all`: `result || test` and `result && test`
   * - `map`: `result + [item]`
   * - `filter`, and `map` with a test: `test ? result + [item] : result`
   * - `exists_one`: `test ? result + 1 : result`
   */
  #macro({ iterRange, iterVar, loopStep }: Node<"comprehensionExpr">, scope: Scope): Evaluate {
    const range = this.compile(iterRange, scope);
    const items = (evaluation: Evaluation): readonly Value[] => itemsOf(evaluation, range(evaluation));
    const perItem = (expr: Expr | undefined): (evaluation: Evaluation, item: Value) => Value => {
      const before = this.cost;
      const evaluate = this.compile(expr, [...scope, iterVar]);
      const cost = this.cost - before;
      return (evaluation, item) => {
        evaluation.spend(cost);
        evaluation.items[scope.length] = item;
        return evaluate(evaluation);
      };
    };
    const step = callOf(loopStep);
    if (step.function === "_||_" || step.function === "_&&_") {
      const test = perItem(step.args[1]);
      const decisive = step.function === "_||_";
      return (evaluation) => evaluation.decide(decisive, items(evaluation), (item) => test(evaluation, item));
    }
    const test = step.function === "_?_:_" ? perItem(step.args[0]) : undefined;
    const kept = (evaluation: Evaluation): readonly Value[] =>
      test ? items(evaluation).filter((item) => toBoolean(test(evaluation, item))) : items(evaluation);
    const added = (test ? callOf(step.args[1]) : step).args[1]?.exprKind;
    if (added?.case !== "listExpr") return (evaluation) => kept(evaluation).length === 1;
    const transform = perItem(added.value.elements[0]);
    return (evaluation) => kept(evaluation).map((item) => transform(evaluation, item));
  }
}

function callOf(expr: Expr | undefined): Node<"callExpr"> {
  if (expr?.exprKind.case !== "callExpr") throw new Error("unknown macro");
  return expr.exprKind.value;
}

/** A macro goes over the items of a list, or the keys of a map. */
function itemsOf(evaluation: Evaluation, range: Value): readonly Value[] {
  if (isListValue(range)) return range;
  if (!(range instanceof MapValue)) throw new Error(`a macro needs a list or a map, not a ${typeOf(range)}`);
  evaluation.spend(range.entries.size);
  const keys = [...range.entries.keys()];
  if (range.isInput) { for (const key of keys) evaluation.markKey(String(key)); }
  return keys;
}
