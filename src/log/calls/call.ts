import { type Json, type JsonObject, member, textMember } from "../../bytes/json.ts";
import type { Entry } from "../line.ts";

/** A call's fate in one word: its result if it was forwarded, else the decision that stopped it. */
export const OUTCOMES = ["success", "failure", "denied", "pending", "approved", "expired", "unknown"] as const;
export type Outcome = typeof OUTCOMES[number];

/** `refused` is our own refusal, `failed` a check that gave no answer, and `prefetch` a call that no agent made. */
export type Decision = "allowed" | "approved" | "pending" | "denied" | "refused" | "expired" | "failed" | "prefetch";
export type Result = "success" | "failure" | "expired" | "unknown";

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
  /** The people who approved or denied it. */
  decidedBy: readonly string[];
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

/** Whether a later row may still change it. */
export function isOpen(call: Call): boolean {
  const outcome = outcomeOf(call);
  return outcome === "unknown" || outcome === "pending" || outcome === "approved" ||
    (call.result === "expired" && call.status === "cancelled");
}

export function executionOf({ row }: Entry): string {
  return text(row.executionId) || text(row.auditId);
}

/** A line's evidence is known to be JSON only once it has matched its hash. */
export function evidenceOf({ evidence }: Entry): Json | undefined {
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
  call.status = textMember(evidence, "status") ?? call.status;
  if (row.phase === "approval") decide(call, row, evidence);
  else if (row.phase === "verify") finish(call, row, evidence);
  else if (row.phase === "apply") {
    if (row.outcome === "success") call.result = "unknown";
    else if (call.decision !== "prefetch") call.decision = row.outcome === "denied" ? "refused" : "failed";
  }
}

function decide(call: Call, { actor, outcome }: JsonObject, evidence: Json | undefined): void {
  const person = member(actor, "kind") === "human" && outcome !== "expired" ? textMember(actor, "id") : undefined;
  if (person !== undefined && !call.decidedBy.includes(person)) call.decidedBy = [...call.decidedBy, person];
  const quorum = member(member(evidence, "approval"), "quorum");
  const short = person !== undefined && typeof quorum === "number" && call.decidedBy.length < quorum;
  if (outcome === "success") call.decision = short ? "pending" : "approved";
  else if (outcome === "denied" || outcome === "expired") call.decision = outcome;
  else call.decision = outcome === "pending_approval" ? "pending" : "failed";
}

function finish(call: Call, { outcome, durationMs }: JsonObject, evidence: Json | undefined): void {
  // A task's handle is no result: the work goes on, and its end is another row.
  if (call.status === "task") call.result = "unknown";
  else {
    call.result = outcome === "success" || outcome === "failure" ? outcome : "expired";
    call.durationMs = typeof durationMs === "number" ? durationMs : null;
  }
  const prefetch = member(evidence, "prefetch");
  const savedMs = member(prefetch, "savedMs");
  if (prefetch !== undefined) call.prefetch = member(prefetch, "hit") === true ? "hit" : "miss";
  if (typeof savedMs === "number") call.savedMs = savedMs;
}

function text(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}
