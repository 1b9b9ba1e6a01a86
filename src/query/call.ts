import { ExactNumber, isList, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import type { Entry } from "../log/line.ts";

/** A call's fate in one word: its result if it was forwarded, else the decision that stopped it. */
export const OUTCOMES = ["success", "failure", "denied", "pending", "approved", "expired", "unknown"] as const;
export type Outcome = typeof OUTCOMES[number];
export const FINAL_OUTCOMES: readonly Outcome[] = ["success", "failure", "denied", "expired"];

/** `refused` is our own refusal, `failed` a check that gave no answer, and `prefetch` a call that no agent made. */
export type Decision = "allowed" | "approved" | "pending" | "denied" | "refused" | "expired" | "failed" | "prefetch";
export type Result = "success" | "failure" | "expired" | "unknown";

export interface LateDecision {
  readonly verdict: "approved" | "denied";
  readonly by: readonly string[];
}

/** One row, as it was met in a log. */
export interface Row {
  readonly entry: Entry;
  readonly start: number;
  readonly end: number;
  /** Null where there is no secret to tell by. */
  readonly signed: boolean | null;
}

/** The rows of one execution, joined. */
export interface Call {
  /** When it began, in milliseconds since 1970. */
  readonly at: number;
  readonly log: string;
  readonly server: string;
  /** Null in a row with no evidence, as Warlog's own proxy writes them. */
  readonly tool: string | null;
  readonly action: string;
  readonly subject: string;
  readonly pseudonymized: boolean;
  readonly actor: string;
  readonly client: string | null;
  readonly tenant: string;
  readonly executionId: string;
  readonly requestId: string;
  readonly mapping: string | null;
  decision: Decision;
  /** The person who denied the call, else the people who approved it. */
  decidedBy: readonly string[];
  /** What people decided on the call's request after the call had ended. It counts for a retry, not for this call. */
  lateDecision: LateDecision | undefined;
  /** Whether a row has told how the call ended: refused, cancelled or answered. */
  ended: boolean;
  /** Whether the call opened a request that may still get votes or expire. Those rows carry the call's execution id. */
  requestOpen: boolean;
  /** Null if it was not forwarded. */
  result: Result | null;
  /** The last `evidence.status`, which says why. */
  status: string | null;
  durationMs: number | null;
  prefetch: "hit" | "miss" | null;
  savedMs: number | null;
  verified: boolean | null;
  readonly auditIds: string[];
  /** Where each of its rows starts and ends. */
  readonly places: (readonly [number, number])[];
}

const PREFETCH_ACTION = "x.mcp.prefetch";
const NOBODY: readonly string[] = [];

const OUTCOME_OF_DECISION: Readonly<Record<Decision, Outcome>> = {
  allowed: "unknown",
  prefetch: "unknown",
  approved: "approved",
  pending: "pending",
  denied: "denied",
  refused: "denied",
  expired: "expired",
  failed: "failure",
};

export function outcomeOf(call: Call): Outcome {
  return call.result ?? OUTCOME_OF_DECISION[call.decision];
}

/** Whether a later row may belong to the call. A server may still answer a call that was cancelled. */
export function isOpen({ ended, requestOpen, result, status }: Call): boolean {
  return !ended || requestOpen || (result === "expired" && status !== "input_required");
}

/** Whether the call has its outcome, even if it may get more rows. */
export function isFinal(call: Call): boolean {
  return FINAL_OUTCOMES.includes(outcomeOf(call));
}

export function executionOf({ row }: Entry): string {
  return text(row.executionId) || text(row.auditId);
}

/** Evidence that was edited may not be JSON. Numbers are rounded here: to print evidence, use `signedValues`. */
function evidenceOf({ evidence }: Entry): Json | undefined {
  try {
    return evidence === undefined ? undefined : JSON.parse(evidence);
  } catch {
    return undefined;
  }
}

/** Starts a call with its first row. */
export function beginCall(log: string, first: Row): Call {
  const { row, tenantId } = first.entry;
  const evidence = evidenceOf(first.entry);
  const call: Call = {
    at: Date.parse(text(row.startedAt)) || 0,
    log,
    server: textMember(evidence, "server") ?? textMember(row.connector, "id") ?? "",
    tool: textMember(evidence, "tool") ?? null,
    action: text(row.actionId),
    subject: textMember(row.subject, "selectorValue") ?? "",
    pseudonymized: member(row.subject, "selectorRepresentation") !== "raw",
    actor: textMember(row.actor, "id") ?? "",
    client: textMember(evidence, "client") ?? null,
    tenant: tenantId,
    executionId: executionOf(first.entry),
    requestId: text(row.idempotencyKey),
    mapping: textMember(evidence, "mapping") ?? null,
    decision: row.actionId === PREFETCH_ACTION ? "prefetch" : "allowed",
    decidedBy: NOBODY,
    lateDecision: undefined,
    ended: false,
    requestOpen: false,
    result: null,
    status: null,
    durationMs: null,
    prefetch: null,
    savedMs: null,
    verified: first.signed,
    auditIds: [],
    places: [],
  };
  addRow(call, first, evidence);
  return call;
}

/** Changes a call by its next row. */
export function addRow(call: Call, { entry, start, end, signed }: Row, evidence = evidenceOf(entry)): void {
  const { row } = entry;
  call.auditIds.push(text(row.auditId));
  call.places.push([start, end]);
  if (signed === false) call.verified = false;
  const approval = member(evidence, "approval");
  const status = textMember(evidence, "status");
  if (row.phase === "approval" && member(row.actor, "kind") === "human" && row.outcome !== "expired") {
    addVote(call, row, approval);
  } else if (row.phase === "approval" && row.outcome === "expired" && approval !== undefined) {
    call.requestOpen = false;
    if (!isFinal(call)) [call.decision, call.status] = ["expired", status ?? null];
  } else if (row.phase === "approval") addGateAnswer(call, row, approval, status);
  else {
    call.status = status ?? call.status;
    if (row.phase === "verify") finish(call, row, evidence);
    else if (row.phase === "apply" && row.outcome === "success") call.result = "unknown";
    else if (row.phase === "apply") {
      call.ended = true;
      if (call.decision !== "prefetch") call.decision = row.outcome === "denied" ? "refused" : "failed";
    }
  }
}

/** A person's row on the request that the call opened. */
function addVote(call: Call, { actor, outcome }: JsonObject, approval: Json | undefined): void {
  const person = textMember(actor, "id") ?? "";
  const approves = outcome === "success";
  const joined = (people: readonly string[]): string[] => approves ? [...new Set([...people, person])] : [person];
  call.requestOpen = approves && approval !== undefined;
  if (call.ended || call.result !== null) {
    call.lateDecision = { verdict: approves ? "approved" : "denied", by: joined(call.lateDecision?.by ?? NOBODY) };
    return;
  }
  call.decidedBy = joined(call.decidedBy);
  const short = call.decidedBy.length < (numberOf(member(approval, "quorum")) ?? 1);
  if (approves) call.decision = short ? "pending" : "approved";
  else call.decision = outcome === "denied" ? "denied" : outcome === "pending_approval" ? "pending" : "failed";
}

/** The call's own approval row: it waits, may run, or ends at the gate. */
function addGateAnswer(call: Call, { outcome }: JsonObject, approval: Json | undefined, status?: string): void {
  if (outcome === "pending_approval") {
    // A call asks anew when its request expired or another call spent it. The earlier votes are not for this request.
    [call.decision, call.decidedBy, call.status] = ["pending", NOBODY, status ?? null];
    call.requestOpen = member(approval, "digest") !== undefined;
  } else if (outcome === "success") {
    const approvers = member(approval, "approvers");
    [call.decision, call.status, call.requestOpen] = ["approved", status ?? null, false];
    if (isList(approvers)) call.decidedBy = approvers.map(text);
  } else {
    call.ended = true;
    // A denial or an expiry that came first is what stopped the call.
    if (isFinal(call)) return;
    call.decision = outcome === "denied" || outcome === "expired" ? outcome : "failed";
    call.status = status ?? call.status;
    // A retry's row does not say who denied it, and whoever approved before did not.
    if (outcome === "denied") call.decidedBy = NOBODY;
  }
}

function finish(call: Call, { outcome, durationMs }: JsonObject, evidence: Json | undefined): void {
  // A task's handle is no result: the work goes on, and its end is another row.
  if (call.status === "task") call.result = "unknown";
  else {
    call.result = outcome === "success" || outcome === "failure" ? outcome : "expired";
    call.durationMs = numberOf(durationMs) ?? null;
    call.ended = true;
  }
  const prefetch = member(evidence, "prefetch");
  if (prefetch !== undefined) call.prefetch = member(prefetch, "hit") === true ? "hit" : "miss";
  call.savedMs = numberOf(member(prefetch, "savedMs")) ?? call.savedMs;
}

function numberOf(value: Json | undefined): number | undefined {
  const number = value instanceof ExactNumber ? Number(value.text) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

function text(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}
