import type { Hashing } from "../std/hashing.ts";
import { causeOf } from "../std/text.ts";
import { familyOf, isPersonal } from "./actions.ts";
import { ArgumentPath } from "./argument_path.ts";
import type { Condition } from "./cel.ts";
import { contradictions } from "./contradictions.ts";
import type { DocumentPath, Fault } from "./fault.ts";
import { DEFAULT_TTL_MS, MAPPING, type Mapping, TOOL, type ToolEntry } from "./mapping_schema.ts";
import type { Approver, Matcher, Policy, ToolPolicy } from "./policy.ts";
import { isSection, validate } from "./validate.ts";
import { readDocument } from "./document.ts";
import { toApproval } from "./schema_parts.ts";
import { distinctApprovers } from "./combine.ts";

/** A tool's compiled `rules` and `failure_when`. */
interface Conditions {
  readonly match?: Matcher;
  readonly failureWhen?: ToolPolicy["failureWhen"];
}

/**
 * Parses a mapping file. Throws an error that lists every fault on a line of its own, with `name` as the file name.
 * `others` are the approvers of the policy files, who may decide on the mapping's pending calls too.
 */
export async function loadPolicy(
  bytes: Uint8Array,
  name: string,
  hashing: Hashing,
  others: readonly Approver[] = [],
): Promise<Policy> {
  const { top: { tool_mappings: section, ...top }, failure } = readDocument(bytes, name);
  const faults: Fault[] = [];
  const mapping = validate(MAPPING, top, [], faults);
  const tools = readTools(section ?? {}, faults);
  const conditions = new Map<string, Conditions>();
  for (const [tool, entry] of tools) conditions.set(tool, await compileConditions(tool, entry, faults));
  const own = mapping?.approvers ?? [];
  const approvers = [...own, ...distinctApprovers([...own, ...others]).filter((each) => !own.includes(each))];
  const all = faults.concat(contradictions(mapping && { ...mapping, approvers }, tools));
  if (mapping === undefined || all.length > 0) throw failure(all);
  return toPolicy(mapping, tools, conditions, bytes, await hashing.sha256(bytes));
}

/** Validates each tool separately, since Valibot's `record` silently drops a key named `constructor` or `prototype`. */
function readTools(section: unknown, faults: Fault[]): Map<string, ToolEntry> {
  const tools = new Map<string, ToolEntry>();
  if (!isSection(section)) {
    faults.push({ path: ["tool_mappings"], at: "key", message: "tool_mappings must hold tool names as keys" });
    return tools;
  }
  for (const [name, entry] of Object.entries(section)) {
    const tool = validate(TOOL, entry, ["tool_mappings", name], faults);
    if (tool) tools.set(name, tool);
  }
  return tools;
}

/** The CEL code is slow to load, so it is imported only for a tool that has a condition. */
async function compileConditions(name: string, tool: ToolEntry, faults: Fault[]): Promise<Conditions> {
  const { rules, failure_when: failureText } = tool;
  if (!rules?.length && failureText === undefined) return {};
  const { compileCondition, evaluateCondition, matcher } = await import("./cel.ts");
  const compile = (text: string, variable: string, path: DocumentPath): Condition | undefined => {
    try {
      return compileCondition(text, [variable]);
    } catch (error) {
      const message = `${path.at(-1)} is not a valid condition: ${causeOf(error).replace(/^<input>:/, "at ")}`;
      faults.push({ path: ["tool_mappings", name, ...path], at: "value", message });
      return undefined;
    }
  };
  const conditions = (rules ?? []).flatMap(({ when }, index) => compile(when, "args", ["rules", index, "when"]) ?? []);
  const failed = failureText === undefined ? undefined : compile(failureText, "result", ["failure_when"]);
  return {
    match: conditions.length > 0 ? matcher(conditions) : undefined,
    failureWhen: failed && ((result) => {
      const answer = evaluateCondition(failed, { result });
      return typeof answer === "boolean" ? answer : undefined;
    }),
  };
}

function toPolicy(
  mapping: Mapping,
  tools: ReadonlyMap<string, ToolEntry>,
  conditions: ReadonlyMap<string, Conditions>,
  bytes: Uint8Array,
  hash: string,
): Policy {
  const { prefetch } = mapping;
  return Object.freeze({
    files: [],
    server: mapping.connector_id,
    bytes,
    hash,
    tenantId: mapping.tenant_id,
    connector: { id: mapping.connector_id, version: mapping.connector_version },
    selectorKeyId: mapping.selector_key_id,
    tools: new Map([...tools].map(([name, tool]) => [name, toToolPolicy(tool, conditions.get(name) ?? {})])),
    passthrough: new Set(mapping.passthrough),
    unmapped: mapping.unmapped,
    extensions: mapping.extensions,
    recordResults: mapping.record_results,
    approvers: mapping.approvers ?? [],
    prefetch: prefetch && { tools: new Set(prefetch.tools), ttlMs: prefetch.ttl ?? DEFAULT_TTL_MS },
  });
}

function toToolPolicy(tool: ToolEntry, { match, failureWhen }: Conditions): ToolPolicy {
  const family = familyOf(tool.action_id);
  const { approval, rate_limit: limit } = tool;
  const ask = toApproval(approval, approval?.rationale);
  const list = (tool.rules ?? []).map((rule) => ({ ...rule, rationale: rule.rationale || undefined }));
  return Object.freeze({
    actionId: tool.action_id,
    family,
    subject: tool.subject_param === undefined ? undefined : new ArgumentPath(tool.subject_param),
    pseudonymize: tool.pseudonymize ?? isPersonal(family),
    complianceScope: tool.compliance_scope ?? [],
    approval: approval?.required ? { ...ask, state: approval.state } : undefined,
    rules: match && { list, match, ask },
    rateLimit: limit && { calls: limit.calls, perMs: limit.per },
    pin: typeof tool.pin === "string" ? [tool.pin] : tool.pin,
    failureWhen,
    record: tool.record?.length ? tool.record.map((text) => new ArgumentPath(text)) : undefined,
  });
}
