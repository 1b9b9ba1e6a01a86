/** The approver's side of a vote: the terminal and the page both draw it up and hand it in here. */

import { Failure } from "../std/errors.ts";
import type { Json } from "../std/json.ts";
import { causeOf, count, encode, printable } from "../std/text.ts";
import { checkedArguments, findById } from "./find_request.ts";
import { agreedLimit, approversIn, conditionHolds, type GrantOffer } from "./grant.ts";
import { countVotes, listOpen } from "./list_requests.ts";
import { type ApproverDecision, readStatement, writeStatement } from "./statement.ts";
import type { ApprovalStore, Posted } from "./store.ts";
import { MAX_STORED_VOTE, type StoredRequest, writeStoredVote } from "./stored_request.ts";
import { type CountedVote, countVote, objectionTo, type Vote } from "./vote.ts";

/** The limits that an approver chooses for a grant. */
export interface GrantChoice extends GrantOffer {
  readonly when?: string;
}

export function grantDecision(
  { requester = "" }: StoredRequest,
  { calls, forMs, when }: GrantChoice,
  from: number = Date.now(),
): ApproverDecision {
  return { verdict: "grant", limits: { requester, calls, from, until: from + forMs, ...when && { when } } };
}

export function denial(reason: string | undefined): ApproverDecision {
  const text = reason?.replaceAll("\r\n", "\n").trim();
  return text ? { verdict: "deny", reason: text } : { verdict: "deny" };
}

/**
 * Throws if the decision could not count, so that nobody is asked to sign it. Gives a warning if a grant's condition
 * leaves out the very call that it is signed on.
 */
export async function checkBeforeSigning(
  request: StoredRequest,
  decision: ApproverDecision,
  args: Json,
): Promise<string | undefined> {
  const objection = objectionTo(decision, request, request);
  if (objection !== undefined) throw new Failure(`Cannot ${decision.verdict}: ${objection}`);
  if (decision.verdict !== "grant" || decision.limits.when === undefined) return undefined;
  const { server, tool } = request;
  const holds = await conditionHolds(decision.limits.when, { args, server, tool }).catch((error) => {
    throw new Failure(`Cannot grant: the condition is not valid CEL: ${printable(causeOf(error))}`);
  });
  return holds ? undefined : "the condition does not hold for this call, so the grant does not cover it";
}

/** Checks a vote as the proxy will. Throws the reason why it would count for nothing. */
export async function checkVote({ request }: Posted, vote: Vote): Promise<CountedVote> {
  const counted = await countVote(vote, request, request);
  if (typeof counted === "string") throw new Failure(`Cannot ${vote.decision.verdict}: ${counted}`);
  if (encode(writeStoredVote(counted).signature).length <= MAX_STORED_VOTE) return counted;
  throw new Failure(`Cannot ${vote.decision.verdict}: the decision and its signature are too long for the store`);
}

/** Hands in a checked vote, and says where its request now stands. */
export async function handIn(store: ApprovalStore, posted: Posted, vote: CountedVote): Promise<string> {
  const { request } = posted;
  const { verdict } = vote.decision;
  const expired = verdict !== "revoke" && request.expiresAt <= Date.now();
  if (expired || !await store.vote(request.nonce, vote)) {
    throw new Failure(`Cannot ${verdict}: the ${verdict === "revoke" ? "grant" : "request"} has ended meanwhile`);
  }
  const by = printable(vote.approver);
  if (verdict === "revoke") return `Revoked by ${by}.`;
  if (verdict === "deny") {
    await store.wipe(request.nonce);
    return `Denied by ${by}.`;
  }
  const { approvedBy, grantVotes } = await countVotes({ ...posted, votes: [...posted.votes, vote] });
  const missing = request.quorum - (verdict === "approve" ? approvedBy : approversIn(grantVotes)).length;
  const time = (ms: number): string => new Date(ms).toISOString();
  if (verdict === "approve") {
    const next = `The call may run once, until ${time(request.expiresAt)}.`;
    return `Approved by ${by}. ${missing > 0 ? `It needs ${count(missing, "more approver")}.` : next}`;
  }
  if (missing > 0) return `Granted by ${by}. It needs ${count(missing, "more approver")} to grant it too.`;
  const calls = count(agreedLimit(grantVotes, request.quorum, "calls"), "call");
  return `Granted by ${by}. Up to ${calls} may run, until ${time(agreedLimit(grantVotes, request.quorum, "until"))}.`;
}

/**
 * Whether a denial with a reason must be signed without the reason too. Version 0.1.0 names no requester, and cannot
 * count a reason: while its proxy runs, only the plain denial stops the call.
 */
export function needsPlainDenial(request: StoredRequest, decision: ApproverDecision): boolean {
  return request.requester === undefined && decision.verdict === "deny" && decision.reason !== undefined;
}

/** Hands in a statement that was signed elsewhere. */
export async function submitStatement(store: ApprovalStore, text: string, signature: string): Promise<string> {
  const clean = `${text.replaceAll("\r\n", "\n").replace(/^\ufeff/, "").trim()}\n`;
  const statement = readStatement(clean);
  if (!statement) throw new Failure(`Cannot submit: the file is not a statement as "approvals statement" prints it`);
  const { decision, terms } = statement;
  const { requests, grants } = await listOpen(store);
  const posted: Posted = decision.verdict === "revoke"
    ? findById(grants, terms.nonce, "grant")
    : findById(requests, terms.nonce, "request");
  if (writeStatement(decision, posted.request) !== clean) {
    throw new Failure("Cannot submit: the statement differs from the request's own");
  }
  if (needsPlainDenial(posted.request, decision)) {
    throw new Failure("Cannot submit: a proxy of version 0.1.0 made this request, and cannot read a reason", {
      hint: "sign a statement without --reason",
    });
  }
  if (decision.verdict !== "revoke") {
    await checkBeforeSigning(posted.request, decision, (await checkedArguments(store, posted.request)).args);
  }
  const hint =
    "the file has gained CRLF line ends, a byte order mark or blank lines; sign it exactly as it was printed";
  const vote = await checkVote(posted, { decision, signature }).catch((error) => {
    throw clean === text ? error : new Failure(causeOf(error), { hint });
  });
  return await handIn(store, posted, vote);
}
