import { type Execution, newEvent, type Step } from "../log/event.ts";
import type { RefuseRuling } from "../policy/decide.ts";
import { CODE, type RpcError } from "../rpc/message.ts";
import { textMember } from "../std/json.ts";
import { quote } from "../std/text.ts";
import type { Withheld } from "./gate.ts";
import type { Lifetime } from "./open_call.ts";
import type { Pipeline } from "./pipeline.ts";

/** Why a call does not run: what its row says, and what its client gets. */
export interface Refusal {
  readonly step: Step;
  /** Undefined where the client no longer waits. */
  readonly error?: RpcError;
  /** Tells a model that nothing ran, and what to do next. It follows the error's message. */
  readonly advice?: string;
  /** Set where programs may compare the whole message, as with a rationale. Only a proxy with a home adds the advice. */
  readonly exact?: boolean;
  /** Set if the row is written already. */
  readonly auditId?: string;
}

const CODES: Readonly<Record<RefuseRuling["reason"], number>> = {
  unmapped: CODE.unmapped,
  ambiguous: CODE.invalid,
  unrecordable: CODE.refused,
  rule: CODE.denied,
  secret: CODE.denied,
};

const GIVE_UP = "Do not retry it or try another way to the same end; tell the user.";
const CORRECT = "Policy refused this call. Nothing ran. Correct the call before you make it again.";
const TRY_LATER =
  "Policy refuses a call that cannot be checked and recorded. Nothing ran. Tell the user of this cause.";

/** The one exit of every call that does not run. Without an execution it gets no row. */
export async function refuse(
  refusal: Refusal,
  execution: Execution | undefined,
  pipeline: Pipeline,
  priorAuditId?: string,
): Promise<RpcError | undefined> {
  const error = errorOf(refusal, pipeline);
  if (!execution) return error;
  const event = newEvent(execution, { ...refusal.step, priorAuditId });
  if (refusal.auditId === undefined) await pipeline.log.append(event);
  return error && { ...error, data: { auditId: refusal.auditId ?? event.auditId, ...error.data } };
}

export function errorOf({ error, advice, exact }: Refusal, { hasHome }: Pipeline): RpcError | undefined {
  return error && advice && (hasHome || !exact) ? { ...error, message: `${error.message}\n${advice}` } : error;
}

export function byPolicy({ reason, message, rationale, fileRule }: RefuseRuling): Refusal {
  const data = reason === "rule" || fileRule ? { reason, rule: fileRule?.name } : undefined;
  const error = { code: CODES[reason], message, data };
  if (reason === "ambiguous" || reason === "unrecordable") return { ...malformed(error), step: denial(reason) };
  const advice = reason === "secret"
    ? "Policy refused this call. Nothing ran. Make the call without the secret, or tell the user."
    : `${refusedBy(fileRule?.name)} Nothing ran. ${GIVE_UP}`;
  return { step: denial(reason), error, advice, exact: rationale !== undefined };
}

export function malformed(error: RpcError): Refusal {
  return { step: denial("invalid"), error, advice: CORRECT, exact: true };
}

export function unrecorded(cause: string): Refusal {
  return failure("apply", "The call's arguments could not be kept", `Cannot record the call: ${cause}`);
}

export function uncountable(tool: string, cause: string): Refusal {
  const message = `Cannot check the rate limit of ${quote(tool)}: ${cause}`;
  return failure("apply", "The tool's rate limit could not be checked", message);
}

export function changed(tool: string): Refusal {
  const message = `The call to ${quote(tool)} is denied: the server's tool is not the one that was reviewed and pinned`;
  const error = { code: CODE.denied, message, data: { reason: "tool_changed" } };
  return { step: denial("tool_changed"), error, advice: `${refusedBy(undefined)} Nothing ran. ${GIVE_UP}` };
}

export function unpinnable(tool: string, cause: string): Refusal {
  return failure("apply", "The tool's pin could not be checked", `Cannot check the pin of ${quote(tool)}: ${cause}`);
}

export function overLimit(tool: string, retryAfterMs: number): Refusal {
  const message = `The call to ${quote(tool)} is over its rate limit. Policy refused this call. Nothing ran; ` +
    `retry in ${Math.ceil(retryAfterMs / 1000)} s`;
  const data = { reason: "rate_limit", retryAfterMs };
  return { step: denial("rate_limit"), error: { code: CODE.denied, message, data } };
}

/** The call ended while it was held. */
export function abandoned({ ending }: Lifetime): Refusal {
  const status = ending?.kind === "cancelled" ? "cancelled" : "stopped";
  return { step: { phase: "approval", outcome: "expired", evidence: { status } } };
}

export function withheld(decision: Withheld, tool: string, execution: Execution): Refusal {
  const { state, rationale, evidence, auditId, next, expiresAt, cause = "the approval gate failed" } = decision;
  if (state === "failed") {
    return failure("approval", "The approval gate gave no decision", `Cannot decide on the call: ${cause}`);
  }
  const rule = textMember(execution.evidence, "rule");
  const exact = rationale !== undefined;
  if (state === "denied") {
    const message = rationale ?? `The call to ${quote(tool)} is denied`;
    return {
      step: { phase: "approval", outcome: "denied", evidence },
      error: { code: CODE.denied, message, data: rule === undefined ? undefined : { rule } },
      advice: `${refusedBy(rule)} Nothing ran. ${GIVE_UP}`,
      exact,
    };
  }
  const data = { requestId: decision.requestId ?? execution.idempotencyKey, rule };
  const reason = rationale ?? `The call to ${quote(tool)} awaits approval`;
  const until = expiresAt === undefined ? "" : `, before ${new Date(expiresAt).toISOString()}`;
  return {
    step: { phase: "approval", outcome: "pending_approval" },
    error: { code: CODE.pending, message: next === undefined ? reason : `${reason}\n${next}`, data },
    advice: `${refusedBy(rule).slice(0, -1)} until a person approves it. Nothing ran. Tell the user, and do not ` +
      `approve it yourself. Once it is approved, make the same call again with identical arguments${until}.`,
    exact: exact && next === undefined,
    auditId,
  };
}

function refusedBy(rule: string | undefined): string {
  return rule === undefined ? "Policy refused this call." : `Policy refused this call by the rule ${quote(rule)}.`;
}

function denial(status: string): Step {
  return { phase: "apply", outcome: "denied", evidence: { status } };
}

/** `logged` is the row's error, in our own words. The client's `message` may hold a cause from elsewhere. */
function failure(phase: Step["phase"], logged: string, message: string): Refusal {
  const step = { phase, outcome: "failure", error: { category: "policy", message: logged, retryable: true } } as const;
  return { step, error: { code: CODE.refused, message }, advice: TRY_LATER, exact: true };
}
