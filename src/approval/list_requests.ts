import type { ApprovalStore, Posted } from "./store.ts";
import { countVote } from "./vote.ts";

/** A request that can still be decided or spent, as its store tells it. It holds no arguments. */
export type OpenRequest = {
  readonly requestId: string;
  /** Tells apart requests with one id, which proxies on different logs may have. */
  readonly nonce: string;
  readonly origin: string | null;
  readonly server: string;
  readonly tool: string;
  readonly actionId: string;
  readonly level: string;
  readonly quorum: number;
  readonly approvedBy: readonly string[];
  /** `approved`: it has its quorum, and the call has not come again yet. */
  readonly state: "pending" | "approved";
  /** ISO 8601. */
  readonly requestedAt: string;
  readonly expiresAt: string;
};

export async function listRequests(store: ApprovalStore): Promise<OpenRequest[]> {
  return await Promise.all((await store.open(Date.now())).map(summarize));
}

export async function summarize({ notice, votes, origin }: Posted): Promise<OpenRequest> {
  const { requestId, nonce, server, tool, action: actionId, level, quorum } = notice;
  const approvers = new Set<string>();
  for (const vote of votes) {
    const counted = await countVote(vote, notice, notice.signers);
    if (typeof counted !== "string" && counted.verdict === "approve") approvers.add(counted.approver);
  }
  return {
    requestId,
    nonce,
    origin: origin ?? null,
    server,
    tool,
    actionId,
    level,
    quorum,
    approvedBy: [...approvers],
    state: approvers.size >= quorum ? "approved" : "pending",
    requestedAt: new Date(notice.requestedAt).toISOString(),
    expiresAt: new Date(notice.expiresAt).toISOString(),
  };
}
