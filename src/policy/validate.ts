import * as v from "valibot";
import { suggest } from "../std/suggest.ts";
import { quote } from "../std/text.ts";
import type { DocumentPath, Fault } from "./fault.ts";

/** The properties through which a Valibot schema refers to its child schemas. */
interface Shape {
  readonly type: string;
  readonly entries?: v.ObjectEntries;
  readonly wrapped?: Shape;
  readonly item?: Shape;
}

export function isSection(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/**
 * Checks `input` and adds every fault to `faults`. Gives the checked value unless a known key is missing or wrong, so
 * that the caller can go on to look for contradictions.
 */
export function validate<S extends v.GenericSchema>(
  schema: S,
  input: unknown,
  path: DocumentPath,
  faults: Fault[],
): v.InferOutput<S> | undefined {
  const result = v.safeParse(schema, prune(schema, input, path, faults));
  for (const issue of result.issues ?? []) {
    const at = [...path, ...(issue.path ?? []).map(({ key }) => typeof key === "number" ? key : String(key))];
    const name = String(at.findLast((key) => typeof key === "string") ?? "the file");
    if (issue.type !== "strict_object") faults.push({ path: at, at: "value", message: `${name} ${issue.message}` });
    else if (issue.input === undefined) {
      faults.push({ path: at.slice(0, -1), at: "key", message: `missing key ${quote(name)}` });
    } else faults.push({ path: at, at: "key", message: `${name} must hold keys with values` });
  }
  return result.success ? result.output : undefined;
}

/** Reports and removes unknown keys. Valibot would report only the first, and would accept a list as an object. */
function prune(shape: Shape, value: unknown, path: DocumentPath, faults: Fault[]): unknown {
  const { wrapped, item, entries } = shape;
  if (value === undefined) return value;
  if (wrapped) return prune(wrapped, value, path, faults);
  if (item && Array.isArray(value)) return value.map((child, index) => prune(item, child, [...path, index], faults));
  if (!entries) return value;
  if (!isSection(value)) return value === null ? null : false;
  const kept: Record<string, unknown> = {};
  for (const [key, child] of Object.entries(value)) {
    const entry = Object.hasOwn(entries, key) ? entries[key] : undefined;
    if (entry) kept[key] = prune(entry, child, [...path, key], faults);
    else {
      const message = `unknown key ${quote(key)}${suggest(key, Object.keys(entries))}`;
      faults.push({ path: [...path, key], at: "key", message });
    }
  }
  return kept;
}
