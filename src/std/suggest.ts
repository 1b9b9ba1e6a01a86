import { closest } from "fastest-levenshtein";

/** Ends a complaint about a misspelt name with the valid name that is nearest to it. */
export function suggest(name: string, valid: readonly string[]): string {
  return valid.length === 0 ? "" : `; did you mean "${closest(name.slice(0, 200), [...valid])}"?`;
}
