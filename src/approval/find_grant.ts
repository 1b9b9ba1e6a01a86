import type { GateRequest } from "../call/gate.ts";
import { termsOf } from "../policy/policy.ts";
import { approversIn, votesMatching } from "./grant.ts";
import type { VoteRecorder } from "./vote_recorder.ts";

/** What the row of a call that runs under a grant says of it. */
export type CoveringGrant = {
  /** The nonce of the request on which it was signed. */
  readonly grant: string;
  readonly approvers: readonly string[];
  /** This call's number under the grant, from 1. */
  readonly use: number;
};

/** The oldest grant that allows this call at `now`: same requester, server, tool, rule and terms, and its condition holds. */
export async function findGrant(
  recorder: VoteRecorder,
  { approval, execution: { evidence }, open: { call: { tool, args, aliases } } }: GateRequest,
  requester: string,
  now: number,
): Promise<CoveringGrant | undefined> {
  const { grant: offer, quorum } = approval;
  if (!offer) return undefined;
  for (const found of recorder.requests.all()) {
    const { terms, needs, execution, used } = found;
    const alike = found.votes.length > 0 && found.requester === requester && terms.tool === tool &&
      termsOf(needs) === termsOf(approval) && recorder.isOurs(found) &&
      execution.evidence.rule === evidence.rule && execution.evidence.ruleFile === evidence.ruleFile;
    // The policy may have lowered its bounds since the grant was signed.
    let votes = (alike ? recorder.grantVotesOf(found, now) : [])
      .filter(({ limits }) => used < offer.calls && now < limits.from + offer.forMs);
    for (const alias of aliases ?? [{ args: {} }]) {
      votes = await votesMatching(votes, { args: { ...args, ...alias.args }, server: terms.server, tool });
    }
    const approvers = approversIn(votes);
    if (approvers.length >= quorum) return { grant: terms.nonce, approvers, use: used + 1 };
  }
  return undefined;
}
