import { isList, isObject, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import { suggest } from "../std/suggest.ts";
import { printable, quote } from "../std/text.ts";
import { pinOf, type Sha256 } from "./pin.ts";
import type { Policy } from "./policy.ts";

/** A tool's definition, as its server lists it. */
export interface ToolDefinition extends JsonObject {
  readonly name: string;
}

interface Comparison {
  /** One message for each mismatch between the mapping and the server's tools. */
  readonly faults: readonly string[];
  /** Tools of the server that the mapping does not name. */
  readonly unmapped: readonly string[];
}

const MAX_SCHEMA_STEPS = 10_000;

/** `listed` may hold several definitions of one tool, which the server shows to different clients. */
export function compareTools(policy: Policy, listed: readonly ToolDefinition[], sha256: Sha256): Comparison {
  const byName = Map.groupBy(listed, ({ name }) => name);
  const names = [...byName.keys()];
  const faults: string[] = [];
  for (const name of [...policy.tools.keys(), ...policy.passthrough]) {
    const definitions = byName.get(name);
    if (!definitions) {
      faults.push(`the server has no tool ${quote(name)}${suggest(name, names)}`);
      continue;
    }
    const { subject, record = [], pin } = policy.tools.get(name) ?? {};
    const unpinned = pin ? definitions.filter((definition) => !pin.includes(pinOf(definition, sha256))).length : 0;
    if (unpinned > 0) {
      faults.push(`${quote(name)} differs from its pin${unpinned < definitions.length ? " for some clients" : ""}`);
    }
    for (const path of subject ? [subject, ...record] : record) {
      if (definitions.some(({ inputSchema }) => declares(inputSchema, path.keys))) continue;
      const hint = suggest(path.keys[0] ?? "", definitions.flatMap(argumentNames));
      faults.push(`${quote(name)} has no argument ${quote(path.text)}${path.keys.length === 1 ? hint : ""}`);
    }
  }
  for (const name of policy.prefetch?.tools ?? []) {
    if (byName.get(name)?.some(marksAsWriting)) faults.push(`${quote(name)} is to be prefetched, but is not read-only`);
  }
  const unmapped = names.filter((name) => !policy.tools.has(name) && !policy.passthrough.has(name));
  return { faults: faults.map(printable), unmapped };
}

/** Whether a tool's annotations say that it writes. Annotations are untrusted, so they only ever prevent prefetching. */
export function marksAsWriting(definition: ToolDefinition | undefined): boolean {
  const readOnly = member(definition?.annotations, "readOnlyHint");
  return readOnly === false || (readOnly !== true && member(definition?.annotations, "destructiveHint") === true);
}

export function argumentNames(definition: ToolDefinition): string[] {
  const properties = member(definition.inputSchema, "properties");
  return isObject(properties) ? Object.keys(properties) : [];
}

/** Whether a JSON Schema describes a value at these keys, in any of its branches. */
export function declares(root: Json | undefined, path: readonly string[]): boolean {
  const queue: [schema: Json | undefined, depth: number][] = [[root, 0]];
  for (const [step, [schema, depth]] of queue.entries()) {
    if (step > MAX_SCHEMA_STEPS) break;
    if (schema === undefined) continue;
    const key = path[depth];
    if (key === undefined) return true;
    queue.push([member(member(schema, "properties"), key), depth + 1]);
    if (/^\d+$/.test(key)) queue.push([member(schema, "items"), depth + 1]);
    const reference = textMember(schema, "$ref");
    if (reference?.startsWith("#/")) queue.push([reference.split("/").slice(1).reduce(member, root), depth]);
    for (const branches of ["allOf", "anyOf", "oneOf"].map((name) => member(schema, name))) {
      if (isList(branches)) { for (const branch of branches) queue.push([branch, depth]); }
    }
  }
  return false;
}
