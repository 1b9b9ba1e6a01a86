import { canonicalJson } from "../std/json.ts";
import { count, quote } from "../std/text.ts";
import type { FileRule, Policy } from "./policy.ts";
import { type Ruling, strictness } from "./ruling.ts";

/** A ruling in one word. `pass` is forwarded with no row. */
export type RulingName = "allow" | "ask" | "deny" | "pass";

export function verdictOf(ruling: Ruling): RulingName {
  return ruling.kind === "unlogged" ? "pass" : (["allow", "ask", "deny"] as const)[strictness(ruling)] ?? "deny";
}

/** The file and the rule that gave a ruling. */
export function decidedBy(policy: Policy, mappingPath: string, ruling: Ruling): string {
  const facts = ruling.kind === "unlogged" ? undefined : ruling.facts;
  const fileRule = facts?.fileRule ?? (ruling.kind === "refuse" ? ruling.fileRule : undefined);
  if (fileRule) return nameOf(policy, fileRule);
  const rules = facts?.action.rules?.list;
  const rule = facts?.rule === undefined ? undefined : rules?.[facts.rule - 1];
  if (rule) return `rule ${facts?.rule} of the tool in ${mappingPath}: ${rule.when}`;
  return `${rules ? "the tool's own entry in" : "the mapping"} ${mappingPath}; no rule decided`;
}

/** The lines that `check --call` prints: the ruling as the first word, then what made it. */
export function explainRuling(policy: Policy, mappingPath: string, ruling: Ruling): string[] {
  const facts = ruling.kind === "unlogged" ? undefined : ruling.facts;
  return [
    `${verdictOf(ruling)}: ${consequence(ruling)}`,
    ...facts?.rule !== undefined && !facts.fileRule
      ? [`  by rule ${facts.rule}: ${facts.action.rules?.list[facts.rule - 1]?.when}`, `  in ${mappingPath}`]
      : [`  by ${decidedBy(policy, mappingPath, ruling)}`],
    facts?.normalized ? "  with the call's paths in normal form" : undefined,
    ruling.kind === "refuse" && ruling.failure !== undefined ? `  the rule failed: ${ruling.failure}` : undefined,
    ...(facts?.observed ?? []).map((rule) => `  observed: ${nameOf(policy, rule)} would ${rule.then}`),
    facts?.secrets && `  secrets found: ${facts.secrets.join(", ")}`,
    facts?.recorded && `  recorded: ${canonicalJson(facts.recorded)}`,
  ].filter((line) => line !== undefined);
}

function nameOf({ files }: Policy, { name, file, forSecrets }: FileRule): string {
  return `${forSecrets ? "the key" : "the rule"} ${quote(name)} in ${
    files.find(({ source }) => source === file)?.path
  }`;
}

function consequence(ruling: Ruling): string {
  if (ruling.kind === "unlogged") return "forwarded with no record";
  if (ruling.kind === "refuse") return ruling.message;
  const recorded = `recorded as ${ruling.facts.action.actionId}, then forwarded`;
  if (ruling.kind === "allow" || ruling.approval.state === "approved") return recorded;
  const { state, quorum, level, rationale } = ruling.approval;
  if (state === "denied") return rationale ?? "the tool's state is denied";
  return `needs ${count(quorum, "approver")} at level ${level} or above`;
}
