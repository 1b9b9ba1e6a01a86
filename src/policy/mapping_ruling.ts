import { canonicalJson, type JsonObject } from "../std/json.ts";
import { count, quote } from "../std/text.ts";
import { UNMAPPED_ACTION_ID } from "./actions.ts";
import type { ArgumentPath } from "./argument_path.ts";
import { withNormalPaths } from "./normal_paths.ts";
import type { Policy, ToolPolicy } from "./policy.ts";
import { MAX_MASKED_SUBJECT, MAX_RECORDED_DEPTH, recordArguments } from "./recorded.ts";
import { type CallFacts, type RefuseRuling, type Ruling, strictness, type ToolCall } from "./ruling.ts";

/** The most characters that a row holds of a tool's name, of a subject in clear, or of the recorded arguments. */
export const MAX_RECORDED = 65_536;

/** The facts of a call whose tool has no entry in the mapping. */
export const UNMAPPED: CallFacts = {
  action: {
    actionId: UNMAPPED_ACTION_ID,
    family: "extension",
    subject: undefined,
    pseudonymize: false,
    complianceScope: [],
    approval: undefined,
  },
  subject: "",
};

/**
 * Hashed in place of a personal subject that a refused call's row cannot name. An empty subject would put the SHA-256
 * of the salt alone in the log, and HMAC uses that digest as its key when the salt is longer than 64 bytes.
 */
const NO_SUBJECT = "[no subject]";

/** The ruling of the mapping alone. */
export function mappingRuling(policy: Policy, call: ToolCall): Ruling {
  const action = policy.tools.get(call.tool);
  if (action === undefined) return decideUnmapped(policy, call.tool);
  const subject = readSubject(action, call.args);
  if (typeof subject !== "string") return { ...subject, facts: withoutArguments(action) };
  const facts = action.record ? withRecord({ action, subject }, action.record, call.args) : { action, subject };
  if ("kind" in facts) return { ...facts, facts: { action, subject } };
  if (action.rules === undefined || action.approval?.state === "denied") return defaultRuling(facts);
  // A server resolves "/srv/.env/" to "/srv/.env", so the rules judge both, and the strictest ruling is taken.
  let ruling = applyRules(facts, call) ?? defaultRuling(facts);
  for (const args of ruling.kind === "refuse" ? [] : withNormalPaths(call.args)) {
    const other = applyRules({ ...facts, normalized: true }, { ...call, args }) ?? defaultRuling(facts);
    if (strictness(other) > strictness(ruling)) ruling = other;
  }
  return ruling;
}

/** The row's contents for a call that is refused before its arguments are read. Undefined if the tool gets no rows. */
export function factsWithoutArguments(policy: Policy, tool: string): CallFacts | undefined {
  const action = policy.tools.get(tool);
  if (action !== undefined) return withoutArguments(action);
  const ruling = decideUnmapped(policy, tool);
  return ruling.kind === "unlogged" ? undefined : ruling.facts;
}

function withoutArguments(action: ToolPolicy): CallFacts {
  return { action, subject: action.pseudonymize ? NO_SUBJECT : "" };
}

/** The ruling of the tool's `approval` key, which applies when no rule holds. */
function defaultRuling(facts: CallFacts): Ruling {
  const { approval } = facts.action;
  return approval ? { kind: "ask", facts, approval } : { kind: "allow", facts };
}

/** The ruling of the first rule that holds or fails. Undefined if there is none. */
function applyRules(base: CallFacts, { tool, args }: ToolCall): Ruling | undefined {
  const { rules } = base.action;
  const match = rules?.match({ args });
  const rule = match && rules?.list[match.index];
  if (!rules || !match || !rule) return undefined;
  const facts = { ...base, rule: match.index + 1 };
  if (match.failure !== undefined) {
    const message = `The call to ${quote(tool)} is denied: rule ${facts.rule} cannot be applied to its arguments`;
    return { kind: "refuse", reason: "rule", message, facts, failure: match.failure };
  }
  if (rule.then === "deny") {
    const message = rule.rationale ?? `The call to ${quote(tool)} is denied by rule ${facts.rule}`;
    return { kind: "refuse", reason: "rule", message, rationale: rule.rationale, facts };
  }
  if (rule.then === "allow") return { kind: "allow", facts };
  return { kind: "ask", facts, approval: { ...rules.ask, rationale: rule.rationale ?? rules.ask.rationale } };
}

function withRecord(facts: CallFacts, paths: readonly ArgumentPath[], args: JsonObject): CallFacts | RefuseRuling {
  for (const path of paths) {
    const imitated = path.lookalikeKey(args);
    if (imitated !== undefined) return ambiguous(imitated);
  }
  const { pseudonymize, subject } = facts.action;
  const size = paths.reduce((sum, path) => sum + canonicalJson(path.read(args) ?? null).length, 0);
  if (size > MAX_RECORDED) return tooLong("what the mapping records of it");
  if (pseudonymize && facts.subject.length > MAX_MASKED_SUBJECT) return tooLong("its subject", MAX_MASKED_SUBJECT);
  const recorded = recordArguments(paths, args, pseudonymize ? subject?.read(args) : undefined);
  return recorded ? { ...facts, recorded } : unrecordable(`an argument is nested more than ${MAX_RECORDED_DEPTH} deep`);
}

function decideUnmapped(policy: Policy, tool: string): Ruling {
  if (policy.passthrough.has(tool)) return { kind: "unlogged", listed: true };
  if (policy.unmapped === "forward") return { kind: "unlogged", listed: false };
  if (policy.unmapped === "record") {
    return { ...tool.length > MAX_RECORDED ? tooLong("the tool's name") : { kind: "allow" }, facts: UNMAPPED };
  }
  const message = `Tool ${quote(tool)} is not in the mapping, and unmapped tools are refused`;
  return { kind: "refuse", reason: "unmapped", message, facts: policy.extensions ? UNMAPPED : undefined };
}

function readSubject({ subject: path, pseudonymize }: ToolPolicy, args: JsonObject): string | RefuseRuling {
  if (path === undefined) return "";
  const imitated = path.lookalikeKey(args);
  if (imitated !== undefined) return ambiguous(imitated);
  const value = path.read(args) ?? "";
  const subject = typeof value === "string" ? value : canonicalJson(value);
  if (pseudonymize && subject === "") return unrecordable(`its subject, the argument ${quote(path.text)}, is empty`);
  return pseudonymize || subject.length <= MAX_RECORDED ? subject : tooLong("its subject");
}

function ambiguous(key: string): RefuseRuling {
  const message = `Invalid message: an argument differs only by case from ${quote(key)}`;
  return { kind: "refuse", reason: "ambiguous", message };
}

function tooLong(what: string, most = MAX_RECORDED): RefuseRuling {
  return unrecordable(`${what} has more than ${count(most, "character")}`);
}

function unrecordable(cause: string): RefuseRuling {
  return { kind: "refuse", reason: "unrecordable", message: `Cannot record the call: ${cause}` };
}
