/**
 * Finds keys, tokens and private keys in JSON, and characters that hide text. `kinds.ts` is the table of what is looked
 * for, `find.ts` runs it over one string in linear time, this file walks a value, and `redact.ts` replaces what was found.
 * Nothing here gives out a secret's value, and nothing in the scanned text changes how it is scanned.
 *
 * @module
 */
import { isList, isObject, type Json } from "../std/json.ts";
import { scanText } from "./find.ts";

interface Scan {
  /** The kinds of secret found, sorted, each once. */
  readonly kinds: string[];
  readonly invisible: boolean;
}

/** Scans every string and key of a value, at any depth. */
export function scanJson(value: Json | undefined): Scan {
  const kinds: string[] = [];
  let invisible = false;
  const visit = (value: Json | undefined, key?: string): void => {
    if (typeof value === "string") {
      const scan = scanText(value, key);
      for (const { kind } of scan.findings) if (!kinds.includes(kind)) kinds.push(kind);
      invisible ||= scan.invisible;
    } else if (isList(value)) { for (const item of value) visit(item); }
    else if (isObject(value)) {
      for (const name of Object.keys(value)) {
        visit(name);
        visit(value[name], name);
      }
    }
  };
  visit(value);
  return { kinds: kinds.sort(), invisible };
}
