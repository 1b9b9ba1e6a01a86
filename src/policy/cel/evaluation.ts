import { quote } from "../../std/text.ts";
import { CHARACTERS_PER_STEP, type Value, type Variables } from "./values.ts";

/** What an evaluation needs to know of the compiled condition. */
export interface Program {
  /** The steps that it takes to run each part of the condition once. */
  readonly cost: number;
  /** The strings that the condition spells out. */
  readonly literals: ReadonlySet<string>;
}

/** Any condition may take this many steps, which is enough for nested macros over a few hundred items each. */
const FREE_STEPS = 1_000_000;
/** Beyond the free steps, each part of a condition may go over the whole input this many times. */
const PASSES = 4;
const MAX_STEPS = 50_000_000;
const STEPS_PER_ERROR = 100;

/** Fails the whole condition. CEL lets `||`, `&&`, `exists` and `all` ignore any other error if the rest decides. */
class FatalError extends Error {}

/** For a key that is read while the input also has it in another case, so that a server may read another value. */
export function lookalikeError(key: string): Error {
  return new FatalError(caseError(key).message);
}

/** For a comparison that a key of the input misses only by its case. Another comparison may still settle the answer. */
export function caseError(key: string): Error {
  return new Error(`an argument differs only by case from ${quote(key)}`);
}

/** The state of one condition while it is evaluated on one input. */
export class Evaluation {
  readonly variables: Variables;
  readonly program: Program;
  /** The current item of each enclosing macro, outermost first. */
  readonly items: Value[] = [];
  #steps = 0;
  #keys: Set<string> | undefined;

  constructor(variables: Variables, program: Program) {
    this.variables = variables;
    this.program = program;
  }

  /** Call this before the work is done. Throws once the budget, which is linear in the input's size, is spent. */
  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps <= FREE_STEPS) return;
    if (this.#steps > Math.min(MAX_STEPS, FREE_STEPS + PASSES * this.program.cost * this.variables.size)) {
      throw new FatalError("it takes too many steps on values of this size");
    }
  }

  spendOnText(characters: number): void {
    this.spend(characters / CHARACTERS_PER_STEP);
  }

  /** Notes a key of the input that a macro went over, or a string made from one. Comparisons then watch its case. */
  markKey(text: string): void {
    (this.#keys ??= new Set()).add(text);
  }

  isKey(value: Value | undefined): boolean {
    return this.#keys !== undefined && typeof value === "string" && this.#keys.has(value);
  }

  /**
   * CEL's `||` (if `decisive` is true) or `&&` over a list: one item that gives `decisive` settles the answer, even if
   * others fail. Otherwise the first error is thrown.
   */
  decide<T>(decisive: boolean, items: Iterable<T>, test: (item: T) => Value): boolean {
    let failure: unknown;
    for (const item of items) {
      try {
        if (toBoolean(test(item)) === decisive) return decisive;
      } catch (error) {
        if (error instanceof FatalError) throw error;
        this.spend(STEPS_PER_ERROR);
        failure ??= error;
      }
    }
    if (failure !== undefined) throw failure;
    return !decisive;
  }
}

export function toBoolean(value: Value): boolean {
  if (typeof value !== "boolean") throw new Error("a value that must be true or false has another type");
  return value;
}
