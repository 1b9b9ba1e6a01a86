import { quote } from "../std/text.ts";
import { type Execution, type Log, newEvent, type Step } from "../log/event.ts";
import type { RefuseRuling } from "../policy/decide.ts";
import { CODE, type RpcError } from "../rpc/message.ts";
import type { Withheld } from "./gate.ts";
import type { Lifetime } from "./open_call.ts";

/** Why a call does not run: what its row says, and what its client gets. */
export interface Refusal {
  readonly step: Step;
  /** Undefined where the client no longer waits. */
  readonly error?: RpcError;
  /** Set if the row is written already. */
  readonly auditId?: string;
}

const CODES: Readonly<Record<RefuseRuling["reason"], number>> = {
  unmapped: CODE.unmapped,
  ambiguous: CODE.invalid,
  unrecordable: CODE.refused,
  rule: CODE.denied,
};

/** The one exit of every call that gets a row and does not run. `priorAuditId` is its own earlier row, if any. */
export async function record(
  { step, error, auditId }: Refusal,
  execution: Execution,
  log: Log,
  priorAuditId?: string,
): Promise<RpcError | undefined> {
  const event = newEvent(execution, { ...step, priorAuditId });
  if (auditId === undefined) await log.append(event);
  return error && { ...error, data: { auditId: auditId ?? event.auditId, ...error.data } };
}

export function byPolicy({ reason, message }: RefuseRuling): Refusal {
  const data = reason === "rule" ? { reason } : undefined;
  return { step: denial(reason), error: { code: CODES[reason], message, data } };
}

export function malformed(error: RpcError): Refusal {
  return { step: denial("invalid"), error };
}

export function uncountable(tool: string, cause: string): Refusal {
  return {
    step: failure("apply", "The tool's rate limit could not be checked"),
    error: { code: CODE.refused, message: `Cannot check the rate limit of ${quote(tool)}: ${cause}` },
  };
}

export function changed(tool: string): Refusal {
  const message = `The call to ${quote(tool)} is denied: the server's tool is not the one that was reviewed and pinned`;
  return { step: denial("tool_changed"), error: { code: CODE.denied, message, data: { reason: "tool_changed" } } };
}

export function unpinnable(tool: string, cause: string): Refusal {
  return {
    step: failure("apply", "The tool's pin could not be checked"),
    error: { code: CODE.refused, message: `Cannot check the pin of ${quote(tool)}: ${cause}` },
  };
}

export function overLimit(tool: string, retryAfterMs: number): Refusal {
  const message = `The call to ${quote(tool)} is over its rate limit; retry in ${Math.ceil(retryAfterMs / 1000)} s`;
  const data = { reason: "rate_limit", retryAfterMs };
  return { step: denial("rate_limit"), error: { code: CODE.denied, message, data } };
}

/** The call ended while it was held. */
export function abandoned({ ending }: Lifetime): Refusal {
  const status = ending?.kind === "cancelled" ? "cancelled" : "stopped";
  return { step: { phase: "approval", outcome: "expired", evidence: { status } } };
}

export function withheld(answer: Withheld, tool: string, execution: Execution): Refusal {
  const { state, rationale, evidence, auditId, cause = "the approval gate failed" } = answer;
  if (state === "failed") {
    return {
      step: failure("approval", "The approval gate gave no decision"),
      error: { code: CODE.refused, message: `Cannot decide on the call: ${cause}` },
    };
  }
  if (state === "denied") {
    return {
      step: { phase: "approval", outcome: "denied", evidence },
      error: { code: CODE.denied, message: rationale ?? `The call to ${quote(tool)} is denied` },
    };
  }
  const data = { requestId: answer.requestId ?? execution.idempotencyKey };
  return {
    step: { phase: "approval", outcome: "pending_approval" },
    error: { code: CODE.pending, message: rationale ?? `The call to ${quote(tool)} awaits approval`, data },
    auditId,
  };
}

function denial(status: string): Step {
  return { phase: "apply", outcome: "denied", evidence: { status } };
}

function failure(phase: Step["phase"], message: string): Step {
  return { phase, outcome: "failure", error: { category: "policy", message, retryable: true } };
}
