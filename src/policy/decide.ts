/**
 * Turns mappings and policy files into a `Policy`, and judges calls by it. `load_policy.ts` reads a mapping,
 * `policy_file.ts` a `policy.yml`, and `combine.ts` adds them up. `decide` takes the ruling of each
 * (`mapping_ruling.ts`, `file_ruling.ts`) and gives the strictest.
 *
 * @module
 */

import { scanJson } from "../secrets/scan.ts";
import { quote } from "../std/text.ts";
import { meetBoth, secretHandling } from "./combine.ts";
import { type RuleMatch, RuleMatcher, strictnessOfMatch } from "./file_ruling.ts";
import { factsWithoutArguments, mappingRuling, UNMAPPED } from "./mapping_ruling.ts";
import type { FileRule, Policy, PolicyFile } from "./policy.ts";
import { type CallFacts, type RefuseRuling, type Ruling, strictness, type ToolCall } from "./ruling.ts";
import type { Json } from "../std/json.ts";

export { MAX_RECORDED } from "./mapping_ruling.ts";
export type { CallFacts, RefuseRuling, Ruling, ToolCall } from "./ruling.ts";

/** Stands for a file's `secrets` key in rows and errors. */
const SECRETS_RULE = "secrets";

/**
 * Decides whether a call is forwarded, needs approval or is refused. The strictest ruling wins; among equals, the
 * administrator's file comes before the home's, and that before the mapping. Has no side effects.
 */
export function decide(policy: Policy, call: ToolCall): Ruling {
  const own = mappingRuling(policy, call);
  if (policy.files.length === 0) return own;
  const found = secretsIn(policy, call.args);
  const matcher = new RuleMatcher(policy, call);
  const enforced: RuleMatch[] = [], observed: FileRule[] = [];
  for (const file of policy.files) {
    const match = found.length > 0 && file.secrets.arguments === "deny"
      ? { rule: secretsRule(file) }
      : matcher.match(file);
    if (match && file.mode === "enforce") enforced.push(match);
    else if (match && strictnessOfMatch(match) > 0) {
      observed.push(match.failure === undefined ? match.rule : { ...match.rule, then: "deny" });
    }
  }
  const most = Math.max(...enforced.map(strictnessOfMatch));
  const decisive = most < strictness(own) ? undefined : enforced.find((match) => strictnessOfMatch(match) === most);
  const noteworthy = found.length > 0 || observed.length > 0;
  if (!noteworthy && (!decisive || (most === 0 && own.kind === "unlogged"))) return own;

  // A tool that the mapping gives no rows can have them only under an action id of our own.
  const known = (own.kind === "unlogged" ? undefined : own.facts) ?? (policy.extensions ? UNMAPPED : undefined);
  const facts: CallFacts | undefined = known && {
    ...known,
    ...decisive && { rule: undefined, normalized: undefined, fileRule: decisive.rule },
    observed: observed.length > 0 ? observed : undefined,
    secrets: found.length > 0 ? found : undefined,
  };
  if (decisive && most === 2) return refusal(decisive, call, found, facts);
  if (decisive?.rule.approval) {
    if (!facts) return unrecordableRequest(decisive.rule);
    const others = enforced.flatMap(({ rule }) => rule !== decisive.rule && rule.approval || []);
    if (own.kind === "ask" && own.approval.state === "pending") others.push(own.approval);
    return {
      kind: "ask",
      facts,
      approval: others.reduce((both, other) => meetBoth(policy, both, other), decisive.rule.approval),
    };
  }
  if (!facts) return own;
  return own.kind === "unlogged" ? { kind: "allow", facts } : { ...own, facts };
}

/** The facts for the row of a call that is refused before it can be judged. Undefined if the tool gets no rows. */
export function factsOfInvalidCall(policy: Policy, tool: string, args: Json): CallFacts | undefined {
  const facts = factsWithoutArguments(policy, tool);
  const secrets = facts ? secretsIn(policy, args) : [];
  return facts && secrets.length > 0 ? { ...facts, secrets } : facts;
}

function secretsIn({ files }: Policy, args: Json): readonly string[] {
  return secretHandling(files, "arguments") === "off" ? [] : scanJson(args).kinds;
}

function secretsRule({ source }: PolicyFile): FileRule {
  return { name: SECRETS_RULE, file: source, then: "deny", severity: "high", written: {}, forSecrets: true };
}

function refusal(
  { rule: fileRule, failure, pastLimit }: RuleMatch,
  { tool }: ToolCall,
  secrets: readonly string[],
  facts: CallFacts | undefined,
): RefuseRuling {
  const denied = `The call to ${quote(tool)} is denied`;
  const ruling = { kind: "refuse", reason: "rule", facts, fileRule } as const;
  if (fileRule.forSecrets) {
    return { ...ruling, reason: "secret", message: `${denied}: its arguments hold a secret (${secrets.join(", ")})` };
  }
  const name = quote(fileRule.name);
  if (failure !== undefined) {
    const message = `${denied}: the rule ${name} cannot be applied to its arguments${
      pastLimit ? `, since ${failure}` : ""
    }`;
    return { ...ruling, failure, message };
  }
  return { ...ruling, rationale: fileRule.rationale, message: fileRule.rationale ?? `${denied} by the rule ${name}` };
}

/** Approvals live in the log, so a call that can have no rows cannot be approved. */
function unrecordableRequest(fileRule: FileRule): RefuseRuling {
  const message = `Cannot record the call: the rule ${quote(fileRule.name)} asks for approval, and the mapping gives ` +
    `this tool no rows; give it an action_id, or set "extensions: true"`;
  return { kind: "refuse", reason: "unrecordable", message, fileRule };
}

/** Whether every call of this tool is refused, whatever its arguments. */
export function alwaysRefused(policy: Policy, tool: string): boolean {
  const action = policy.tools.get(tool);
  if (action ? action.approval?.state === "denied" : policy.unmapped === "refuse" && !policy.passthrough.has(tool)) {
    return true;
  }
  return policy.files.some(({ mode, rules }) => {
    const first = rules.filter(({ tools }) => tools?.(`${policy.server}/${tool}`) ?? true)
      .find(({ then, paths, when }) => then !== "deny" || !(paths ?? when));
    return mode === "enforce" && first?.then === "deny";
  });
}
