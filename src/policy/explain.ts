import { canonicalJson, isObject } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import { count, printable } from "../std/text.ts";
import { decide, type Ruling } from "./decide.ts";
import type { Policy } from "./policy.ts";
import { UsageError } from "../std/errors.ts";

/** The lines that `check --call` prints: the ruling as the first word, then the rule that made it. */
export function explainCall(policy: Policy, tool: string, json: string): string[] {
  const parsed = parseJson(json);
  if (!parsed.ok || !isObject(parsed.value)) throw new UsageError("the call's arguments must be a JSON object");
  if (parsed.repeats) throw new UsageError("a key appears twice in the call's arguments");
  const ruling = decide(policy, { tool, args: parsed.value });
  const facts = ruling.kind === "unlogged" ? undefined : ruling.facts;
  const rules = facts?.action.rules?.list;
  const rule = facts?.rule === undefined ? undefined : rules?.[facts.rule - 1];
  return [
    verdict(ruling),
    rule ? `  by rule ${facts?.rule}: ${rule.when}` : rules && "  by the tool's own entry; no rule decided",
    facts?.normalized ? "  with the call's paths in normal form" : undefined,
    ruling.kind === "refuse" && ruling.failure !== undefined ? `  the rule failed: ${ruling.failure}` : undefined,
    facts?.recorded && `  recorded: ${canonicalJson(facts.recorded)}`,
  ].flatMap((line) => line === undefined ? [] : [printable(line)]);
}

function verdict(ruling: Ruling): string {
  if (ruling.kind === "unlogged") return "pass: forwarded with no record";
  if (ruling.kind === "refuse") return `deny: ${ruling.message}`;
  const recorded = `allow: recorded as ${ruling.facts.action.actionId}, then forwarded`;
  if (ruling.kind === "allow" || ruling.approval.state === "approved") return recorded;
  const { state, quorum, level, rationale } = ruling.approval;
  if (state === "denied") return `deny: ${rationale ?? "the tool's state is denied"}`;
  return `ask: needs ${count(quorum, "approver")} at level ${level} or above`;
}
