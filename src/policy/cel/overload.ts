import { celEnv, type CelInput, isCelError, parse, plan } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import type { Evaluation } from "./evaluation.ts";
import type { Scalar, Types, Value } from "./values.ts";

type Parameter = keyof Types | "any";
type Arguments<P extends readonly Parameter[]> = { [I in keyof P]: P[I] extends keyof Types ? Types[P[I]] : Value };

/** One signature of a function or operator. */
export interface Overload {
  /** A method's name starts with a dot, and its first parameter is the receiver. */
  readonly name: string;
  readonly parameters: readonly Parameter[];
  /** The steps of one call, apart from those that depend on the size of its arguments. */
  readonly cost: number;
  readonly call: (evaluation: Evaluation, ...args: readonly Value[]) => Value;
}

export function overload<const P extends readonly Parameter[]>(
  name: string,
  parameters: P,
  call: (evaluation: Evaluation, ...args: Arguments<P>) => Value,
  cost = 1,
): Overload {
  return { name, parameters, cost, call: call as unknown as Overload["call"] };
}

export const LIBRARY_COST = 20;
let environment: ReturnType<typeof celEnv> | undefined;

/** Makes a function of a CEL expression over `a` and `b`, which the CEL library evaluates. */
export function libraryFunction(source: string): (a: CelInput, b?: CelInput) => Scalar {
  let evaluate: ReturnType<typeof plan> | undefined;
  return (a, b = null) => {
    evaluate ??= plan(environment ??= celEnv({ funcs: strings }), parse(source));
    const result = evaluate({ a, b });
    if (isCelError(result)) throw result;
    // Every comparison with NaN is false, so a limit on such a number would never hold.
    if (Number.isNaN(result)) throw new Error(`${source} is not a number`);
    return result as Scalar;
  };
}

/** The signatures of a function that the CEL library implements as the language definition says. */
export function fromLibrary(
  name: string,
  source: string,
  ...signatures: readonly (readonly Exclude<keyof Types, "list" | "map">[])[]
): Overload[] {
  const evaluate = libraryFunction(source);
  const call: Overload["call"] = (_, a, b) => evaluate(a as Scalar, b as Scalar);
  return signatures.map((parameters) => ({ name, parameters, cost: LIBRARY_COST, call }));
}
