import { type CheckedArguments, subjectOf } from "../../approval/find_request.ts";
import { formatDuration } from "../../approval/grant.ts";
import type { Listed, OpenGrant, OpenRequest } from "../../approval/list_requests.ts";
import { markText } from "../../approval/marked_text.ts";
import { describeMarks, quoted, terminalLines, toReadable } from "../../approval/readable_arguments.ts";
import { type ApproverDecision, writeStatement } from "../../approval/statement.ts";
import { count, shorten } from "../../std/text.ts";

/** Outside text on one line, with its misleading characters escaped. */
function shown(text: string, length = 200): string {
  return quoted(markText(shorten(text, length)));
}

/** Such as `, machine "a", rule "b"`, for the facts that are known. */
function facts(values: Readonly<Record<string, string | null | undefined>>): string {
  return Object.entries(values).map(([name, value]) => value ? `, ${name} ${shown(value)}` : "").join("");
}

export function requestLines(request: OpenRequest): string[] {
  const { requestId, nonce, origin, server, tool, state, approvedBy, quorum, level, expiresAt, grant } = request;
  const { requester, subject, machine, rule } = request;
  const where = origin === null ? "" : `  from ${shown(origin)}, nonce ${nonce}`;
  const known = facts({ requester, subject, machine, rule }).slice(2);
  const standing = grant ? `covered by the grant ${grant}` : `${approvedBy.length} of ${quorum} at level ${level}`;
  return [
    `${requestId}  ${shown(tool)} on ${shown(server)}${where}`,
    ...known ? [`  ${known}`] : [],
    `  ${state}, ${standing}, until ${expiresAt}`,
  ];
}

export function grantLines({ nonce, origin, server, tool, requester, grantedBy, ...grant }: OpenGrant): string[] {
  return [
    `Grant ${nonce}  ${shown(tool)} on ${shown(server)}${origin === null ? "" : `  from ${shown(origin)}`}`,
    `  requester ${shown(requester ?? "")}, granted by ${grantedBy.map((id) => shown(id)).join(", ")}`,
    ...grant.when.map((when) => `  when ${shown(when, 1000)}`),
    `  ${grant.used} of ${count(grant.calls, "call")} used, until ${grant.until}`,
  ];
}

/** The call in full. Its name comes last, next to the prompt, where long arguments cannot push it off the screen. */
export function describeRequest(
  { request, summary, args, argumentsText }: Listed<OpenRequest> & CheckedArguments,
  decision: ApproverDecision = { verdict: "approve" },
): string {
  const readable = toReadable(args);
  const lines = [...terminalLines(readable)];
  const marks = describeMarks(readable);
  const { requester, user, machine, host, conversation, rule, rationale, grant, self } = request;
  const asker = facts({ requester, user, machine, host, conversation }).slice(2);
  const reason = facts({ subject: subjectOf(request, args), rule, rationale }).slice(2);
  const names = (ids: readonly string[]): string => ids.map((id) => shown(id)).join(", ");
  return [
    "Arguments:",
    ...lines,
    "",
    `The arguments above take ${count(lines.length, "line")} and ${count(argumentsText.length, "character")}.`,
    ...marks ? [`Take care: they hold ${marks}, shown by code point.`] : [],
    "A signature binds:",
    ...writeStatement(decision, request).split("\n").slice(2, -1).map((line) => `  ${line}`),
    "",
    `Request ${request.requestId}, made at ${summary.requestedAt}${
      summary.origin ? ` by ${shown(summary.origin)}` : ""
    }`,
    ...[asker, reason].filter(Boolean).map((line) => `  ${line}`),
    `It needs ${count(request.quorum, "approver")} at level ${request.level} or above` +
    (self === false ? ", other than the requester" : "") +
    (summary.approvedBy.length > 0 ? `; approved so far by ${names(summary.approvedBy)}.` : "."),
    ...grant ? [`A grant may allow up to ${count(grant.calls, "call")} for ${formatDuration(grant.forMs)}.`] : [],
    ...summary.grantedBy.length > 0 ? [`Granted so far by ${names(summary.grantedBy)}.`] : [],
    ...decision.verdict === "grant" ? [grantWarning(decision.limits.when)] : [],
  ].join("\n");
}

function grantWarning(when: string | undefined): string {
  const args = when === undefined ? "with any arguments" : "with any arguments that meet the condition";
  return `This grant lets the requester call the tool ${args}. Nobody will be shown those calls.`;
}
