import { isSheet, readStatement, writeStatement } from "./statement.ts";
import type { ApprovalStore, Posted } from "./store.ts";
import { countVote, type Vote } from "./vote.ts";
import { count, printable, quote } from "../std/text.ts";
import { webHashing } from "../std/hashing.ts";
import { NAME } from "../version.ts";
import { Failure } from "../std/errors.ts";
import { summarize } from "./list_requests.ts";

/** A request whose arguments are known to be the ones that its statement binds. */
interface Shown extends Posted {
  readonly sheet: string;
}

/** `id` is a request's id or its nonce. */
export async function findRequest(store: ApprovalStore, id: string): Promise<Shown> {
  const matches = (await store.open(Date.now())).filter(({ notice }) => id === notice.requestId || id === notice.nonce);
  if (matches.length > 1) {
    const nonces = matches.map(({ notice, origin }) => `\n  ${notice.nonce}  ${quote(origin ?? "")}`).join("");
    throw new Failure(`Several logs ask for this call. Name one request by its nonce:${nonces}`);
  }
  const [posted] = matches;
  const sheet = posted && await store.sheet(posted.notice.nonce);
  if (!posted || sheet === undefined) {
    throw new Failure(`No open request has the id ${quote(id)}: it may be spent, denied or expired`, {
      hint: `see what is open with: ${NAME} approvals list`,
    });
  }
  if (!isSheet(sheet) || await webHashing.sha256(sheet) !== posted.notice.digest) {
    throw new Failure("The store was altered: the request's arguments do not match its digest", {
      hint: "when the agent makes the call again, the proxy restores the request",
    });
  }
  return { ...posted, sheet };
}

/** The call in full. Its name comes last, next to the prompt, where long arguments cannot push it off the screen. */
export async function describe(request: Shown): Promise<string> {
  const { notice, sheet } = request;
  const { approvedBy, origin, requestedAt } = await summarize(request);
  const lines = sheet.split("\n").length - 2;
  const signed = writeStatement("approve", notice).split("\n").slice(2, -1);
  return [
    "Arguments:",
    sheet,
    `The arguments above take ${count(lines, "line")} and ${count(sheet.length, "character")}. A signature binds:`,
    ...signed.map((line) => `  ${line}`),
    "",
    `Request ${notice.requestId}, made at ${requestedAt}${origin === null ? "" : ` by ${quote(origin)}`}`,
    `It needs ${count(notice.quorum, "approver")} at level ${notice.level} or above` +
    (approvedBy.length > 0 ? `; approved so far by ${approvedBy.map(quote).join(", ")}.` : "."),
  ].join("\n");
}

/** Checks a vote as the proxy will, hands it in, and says where the request now stands. */
export async function handIn(store: ApprovalStore, request: Posted, vote: Vote): Promise<string> {
  const { notice } = request;
  const counted = await countVote(vote, notice, notice.signers);
  if (typeof counted === "string") throw new Failure(`Cannot ${vote.verdict}: ${counted}`);
  if (notice.expiresAt <= Date.now() || !await store.vote(notice.nonce, counted)) {
    throw new Failure(`Cannot ${vote.verdict}: the request has ended meanwhile`);
  }
  const by = printable(counted.approver);
  if (vote.verdict === "deny") {
    await store.wipe(notice.nonce);
    return `Denied by ${by}.`;
  }
  const { approvedBy, expiresAt } = await summarize({ ...request, votes: [...request.votes, counted] });
  const missing = notice.quorum - approvedBy.length;
  return `Approved by ${by}. ` +
    (missing > 0 ? `It needs ${count(missing, "more approver")}.` : `The call may run once, until ${expiresAt}.`);
}

/** Hands in a statement that was signed elsewhere. */
export async function submit(store: ApprovalStore, text: string, signature: string): Promise<string> {
  const clean = `${text.replaceAll("\r\n", "\n").replace(/^\ufeff/, "").trim()}\n`;
  const statement = readStatement(clean);
  if (!statement) throw new Failure(`Cannot submit: the file is not a statement as "approvals statement" prints it`);
  const { verdict, terms } = statement;
  const request = await findRequest(store, terms.nonce);
  if (writeStatement(verdict, request.notice) !== clean) {
    throw new Failure("Cannot submit: the statement differs from the request's own");
  }
  const counted = await countVote({ verdict, signature }, terms, request.notice.signers);
  if (typeof counted === "string" && clean !== text) {
    throw new Failure(`Cannot ${verdict}: ${counted}`, {
      hint: "the file has gained CRLF line ends, a byte order mark or blank lines; sign it exactly as it was printed",
    });
  }
  return await handIn(store, request, { verdict, signature });
}
