import { type Json, member, textMember } from "../std/json.ts";
import { readStatement } from "./statement.ts";
import { type CountedVote, countVote, signatureIn, type VotingRules } from "./vote.ts";

/** Checks a person's row by its own statement and signature, with no secret. Gives the cause if it does not hold. */
export async function checkDecision(
  row: Json,
  evidence: Json | undefined,
  rules: VotingRules,
): Promise<CountedVote | string> {
  const approval = member(evidence, "approval");
  const statement = readStatement(textMember(approval, "statement") ?? "");
  if (!statement) return "a person's row holds no approval statement";
  const { decision, terms } = statement;
  const pairs = [
    [member(row, "phase"), "approval"],
    [member(row, "outcome"), decision.verdict === "approve" || decision.verdict === "grant" ? "success" : "denied"],
    [member(row, "tenantId"), terms.tenant],
    [member(row, "actionId"), terms.action],
    [member(row, "priorAuditId"), terms.nonce],
    [member(evidence, "server"), terms.server],
    [member(evidence, "tool"), terms.tool],
    [member(evidence, "mapping"), terms.mapping],
  ];
  if (pairs.some(([found, signed]) => found !== signed)) {
    return "the row says something other than its signed statement";
  }
  // Where the row that opened the request was archived, a grant's own statement names the requester.
  const requester = rules.requester ?? (decision.verdict === "grant" ? decision.limits.requester : undefined);
  const vote = await countVote({ decision, signature: signatureIn(approval) }, terms, { ...rules, requester });
  if (typeof vote === "string") return vote;
  return vote.approver === member(member(row, "actor"), "id") ? vote : "the key belongs to another approver";
}
