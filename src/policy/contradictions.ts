import { quote } from "../bytes/text.ts";
import { familyOf, isPersonal } from "./actions.ts";
import type { Fault, Path } from "./fault.ts";
import type { Mapping, ToolEntry } from "./mapping_schema.ts";

type Report = (path: Path, message: string) => void;

/** Finds keys that are each valid alone, and cannot all be meant. `mapping` is undefined if its own keys are at fault. */
export function contradictions(mapping: Mapping | undefined, tools: ReadonlyMap<string, ToolEntry>): Fault[] {
  const faults: Fault[] = [];
  const report: Report = (path, message) => faults.push({ path, at: "key", message });
  for (const [name, tool] of tools) {
    checkTool(tool, mapping, (path, message) => report(["tool_mappings", name, ...path], message));
  }
  if (mapping?.unmapped === "record" && !mapping.extensions) {
    report(["unmapped"], '"unmapped: record" needs "extensions: true", since the catalog has no id for such calls');
  }
  for (const [index, name] of (mapping?.passthrough ?? []).entries()) {
    if (tools.has(name)) report(["passthrough", index], `${quote(name)} is both in tool_mappings and in passthrough`);
  }
  return faults;
}

function checkTool(tool: ToolEntry, mapping: Mapping | undefined, report: Report): void {
  const family = familyOf(tool.action_id);
  if (family === "extension" && mapping?.extensions === false) {
    report(["action_id"], `${quote(tool.action_id)} needs "extensions: true"`);
  }
  if (tool.subject_param === undefined) {
    if (family !== "extension") report([], 'missing key "subject_param"');
    else if (tool.pseudonymize) report(["pseudonymize"], 'there is no "subject_param" to pseudonymize');
  }
  if (tool.pseudonymize === false && isPersonal(family)) {
    report(["pseudonymize"], `the subject of ${tool.action_id} is a person, and is always pseudonymized`);
  }
  if (tool.approval?.required === false && tool.approval.state === "denied") {
    report(["approval", "state"], '"required: false" would let this denied tool run; remove one of the two');
  }
}
