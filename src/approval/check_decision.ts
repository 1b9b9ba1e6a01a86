import { type Json, member, textMember } from "../std/json.ts";
import { readStatement } from "./statement.ts";
import { countVote, type Signer } from "./vote.ts";

/** Checks a person's row by its own statement and signature, with no secret. Gives the cause if it does not hold. */
export async function checkDecision(
  row: Json,
  evidence: Json | undefined,
  signers: readonly Signer[],
): Promise<string | undefined> {
  const approval = member(evidence, "approval");
  const statement = readStatement(textMember(approval, "statement") ?? "");
  if (!statement) return "a person's row holds no approval statement";
  const { verdict, terms } = statement;
  const pairs = [
    [member(row, "phase"), "approval"],
    [member(row, "outcome"), verdict === "approve" ? "success" : "denied"],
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
  const vote = await countVote({ verdict, signature: textMember(approval, "signature") ?? "" }, terms, signers);
  if (typeof vote === "string") return vote;
  return vote.approver === member(member(row, "actor"), "id") ? undefined : "the key belongs to another approver";
}
