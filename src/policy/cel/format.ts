import type { Evaluation } from "./evaluation.ts";
import { compareStrings } from "./operators.ts";
import { LIBRARY_COST, libraryFunction, type Overload, overload } from "./overload.ts";
import { isListValue, MapValue, type Value } from "./values.ts";

const CLAUSE_COST = 1000;
const libraryFormat = libraryFunction("a.format(b)");

/** The CEL library formats each scalar. It would sort a map's keys by locale, and write `e-7` for `e-07`. */
function format(evaluation: Evaluation, template: string, values: readonly Value[]): string {
  let used = 0;
  const text = template.replace(/%(?:\.\d+)?[^]?/g, (clause) => {
    if (clause === "%%") return "%";
    const value = values[used++];
    if (value === undefined) throw new Error("format() has too few values");
    if (clause.endsWith("s")) return asText(evaluation, value);
    if (isListValue(value) || value instanceof MapValue || (typeof value === "string" && !/x$/i.test(clause))) {
      throw new Error("format() has a value that does not suit its clause");
    }
    evaluation.spend(CLAUSE_COST);
    if (typeof value === "string" || value instanceof Uint8Array) evaluation.spend(value.length);
    const formatted = String(libraryFormat(clause, [value]));
    return clause.endsWith("e") ? formatted.replace(/e-(\d)$/, "e-0$1") : formatted;
  });
  if (used < values.length) throw new Error("format() has too many values");
  if (values.some((value) => evaluation.isKey(value))) evaluation.markKey(text);
  return text;
}

function asText(evaluation: Evaluation, value: Value): string {
  evaluation.spend(LIBRARY_COST);
  if (isListValue(value)) return `[${value.map((item) => asText(evaluation, item)).join(", ")}]`;
  if (value instanceof MapValue) {
    const entries = [...value.entries].map(([key, item]) =>
      [asText(evaluation, key), asText(evaluation, item)] as const
    );
    return `{${entries.sort(([a], [b]) => compareStrings(a, b)).map((entry) => entry.join(": ")).join(", ")}}`;
  }
  if (typeof value === "string" || value instanceof Uint8Array) evaluation.spendOnText(value.length);
  return typeof value === "string" ? value : String(libraryFormat("%s", [value]));
}

export const FORMAT: Overload = overload(".format", ["string", "list"], format, CLAUSE_COST);
