import { closest, distance } from "fastest-levenshtein";

/** Ends a complaint about a misspelt name with the nearest valid name, if one is close enough to have been meant. */
export function suggest(name: string, valid: readonly string[]): string {
  if (valid.length === 0) return "";
  const typed = name.slice(0, 200), nearest = closest(typed, [...valid]);
  const [one, other] = [typed.toLowerCase(), nearest.toLowerCase()];
  const isPart = Math.min(one.length, other.length) > 3 && (one.includes(other) || other.includes(one));
  return isPart || distance(one, other) <= Math.max(2, other.length / 3) ? `; did you mean "${nearest}"?` : "";
}
