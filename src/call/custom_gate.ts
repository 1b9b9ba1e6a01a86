import type { Later } from "../std/async.ts";

/** One call that needs approval. */
export interface ApprovalRequest {
  readonly actionId: string;
  /** The subject as the log records it: a person appears as a pseudonym. */
  readonly subject: {
    readonly kind: string;
    readonly selectorType: string;
    readonly selectorValue: string;
    readonly selectorRepresentation: "raw" | "sha256_salted";
    readonly selectorKeyId: string | null;
  };
  readonly level: "none" | "analyst" | "senior" | "manager";
  readonly tool: string;
  /** All arguments, as JSON with sorted keys and exact numbers. They may hold personal data. */
  readonly argumentsJson: string;
  /** The first 500 characters of `argumentsJson`, safe to print. Too little to approve on. */
  readonly argumentsSummary: string;
  readonly agentRunId: string;
  readonly actorId: string;
  /** The same for every call with the same action, server, tool and arguments, and for no other. */
  readonly idempotencyKey: string;
}

export interface Decision {
  readonly state: "approved" | "denied" | "pending";
  /** The message of the error that the client gets. It is not logged. */
  readonly rationale?: string;
  /** What a pending call's error gives as `data.requestId`. By default the idempotency key. */
  readonly requestId?: string;
}

/** Decides on calls that need approval, at once or later. Other traffic flows while it thinks. */
export interface ApprovalGate {
  /** `signal` aborts when the client cancels the call or the proxy stops. The call then never runs. */
  request(request: ApprovalRequest, signal: AbortSignal): Later<Decision>;
}

/** Checks what a gate returned, reading each field once. Undefined for anything but a decision. */
export function toDecision(value: unknown): Decision | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const { state, rationale, requestId }: { state?: unknown; rationale?: unknown; requestId?: unknown } = value;
  if (state !== "approved" && state !== "denied" && state !== "pending") return undefined;
  if (!isOptionalText(rationale) || !isOptionalText(requestId)) return undefined;
  return { state, rationale: rationale ?? undefined, requestId: requestId ?? undefined };
}

function isOptionalText(value: unknown): value is string | null | undefined {
  return value === undefined || value === null || typeof value === "string";
}
