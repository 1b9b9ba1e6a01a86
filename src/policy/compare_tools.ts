import { isList, isObject, type Json, type JsonObject, member, textMember } from "../bytes/json.ts";
import { suggest } from "../bytes/nearest.ts";
import { printable, quote } from "../bytes/text.ts";
import type { Policy } from "./policy.ts";

/** A tool's definition, as its server lists it. */
export interface ToolDefinition extends JsonObject {
  readonly name: string;
}

export interface Comparison {
  /** Places where the mapping does not fit the server. */
  readonly faults: readonly string[];
  /** Tools of the server that the mapping does not name. */
  readonly unmapped: readonly string[];
}

const MAX_SCHEMA_STEPS = 10_000;

export function compareTools(policy: Policy, listed: readonly ToolDefinition[]): Comparison {
  const definitions = new Map(listed.map((tool) => [tool.name, tool]));
  const names = [...definitions.keys()];
  const faults: string[] = [];
  for (const name of [...policy.tools.keys(), ...policy.passthrough]) {
    const definition = definitions.get(name);
    const path = policy.tools.get(name)?.subject;
    if (!definition) faults.push(`the server has no tool ${quote(name)}${suggest(name, names)}`);
    else if (path && !declares(definition.inputSchema, path.keys)) {
      const hint = suggest(path.keys[0] ?? "", argumentNames(definition));
      faults.push(`${quote(name)} has no argument ${quote(path.text)}${path.keys.length === 1 ? hint : ""}`);
    }
  }
  const unmapped = names.filter((name) => !policy.tools.has(name) && !policy.passthrough.has(name));
  return { faults: faults.map(printable), unmapped };
}

export function argumentNames(definition: ToolDefinition): string[] {
  const properties = member(definition.inputSchema, "properties");
  return isObject(properties) ? Object.keys(properties) : [];
}

/** Whether a JSON Schema describes a value at these keys, in any of its branches. */
function declares(root: Json | undefined, path: readonly string[]): boolean {
  const open: [schema: Json | undefined, depth: number][] = [[root, 0]];
  for (const [step, [schema, depth]] of open.entries()) {
    if (step > MAX_SCHEMA_STEPS) break;
    if (schema === undefined) continue;
    const key = path[depth];
    if (key === undefined) return true;
    open.push([member(member(schema, "properties"), key), depth + 1]);
    if (/^\d+$/.test(key)) open.push([member(schema, "items"), depth + 1]);
    const reference = textMember(schema, "$ref");
    if (reference?.startsWith("#/")) open.push([reference.split("/").slice(1).reduce(member, root), depth]);
    for (const branches of ["allOf", "anyOf", "oneOf"].map((name) => member(schema, name))) {
      if (isList(branches)) { for (const branch of branches) open.push([branch, depth]); }
    }
  }
  return false;
}
