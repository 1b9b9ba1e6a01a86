import { RE2JS } from "@bufbuild/re2";
import { caseError, type Evaluation } from "./evaluation.ts";
import { type Overload, overload } from "./overload.ts";
import { untilNul } from "./values.ts";

/** Matching reads a character this many times more slowly than the other string functions do. */
const MATCH_COST = 8;
const MAX_INPUT_PATTERN = 1000;
const STEPS_PER_PATTERN_CHARACTER = 500;
const STEPS_PER_INSTRUCTION = 20;

/** The patterns that conditions spell out, by flags and text. Each is compiled once. */
const LITERAL_PATTERNS = new Map<string, RE2JS>();

/** Throws if the pattern is not valid RE2. */
export function literalPattern(pattern: string, flags = 0): RE2JS {
  const key = `${flags} ${pattern}`;
  const compiled = LITERAL_PATTERNS.get(key) ?? RE2JS.compile(pattern, flags);
  LITERAL_PATTERNS.set(key, compiled);
  return compiled;
}

function test(evaluation: Evaluation, text: string, pattern: string, flags: number): boolean {
  evaluation.spendOnText(text.length * MATCH_COST);
  if (evaluation.program.literals.has(pattern)) return literalPattern(pattern, flags).test(text);
  // The input chose this pattern, so matching may cost the product of two sizes that the input controls.
  if (pattern.length > MAX_INPUT_PATTERN) throw new Error("matches() got a pattern that is too long");
  evaluation.spend(pattern.length * STEPS_PER_PATTERN_CHARACTER);
  const compiled = RE2JS.compile(pattern, flags);
  evaluation.spend(compiled.re2().prog.inst.length * (STEPS_PER_INSTRUCTION + text.length));
  return compiled.test(text);
}

function matches(evaluation: Evaluation, text: string, pattern: string): boolean {
  if (test(evaluation, text, pattern, 0)) return true;
  if (evaluation.isKey(text) && test(evaluation, untilNul(text), pattern, RE2JS.CASE_INSENSITIVE)) {
    throw caseError(pattern);
  }
  return false;
}

export const MATCHES: readonly Overload[] = ["matches", ".matches"].map((name) =>
  overload(name, ["string", "string"], matches, MATCH_COST)
);
