import type { Json } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import type { Entry } from "./line.ts";

/**
 * A line's row and evidence with every number as it was signed. Whatever prints them whole must use this and
 * `compactJson`: `JSON.parse` rounds 9007199254740993, and `JSON.stringify` turns 1e400 into null.
 */
export function signedValues({ canonical, evidence }: Entry): { readonly row: Json; readonly evidence: Json } {
  return { row: parseExactly(canonical), evidence: parseExactly(evidence ?? "null") };
}

/** Evidence that was edited may not be JSON. It is then given as a string. */
function parseExactly(text: string): Json {
  const parsed = parseJson(text);
  return parsed.ok ? parsed.value : text;
}
