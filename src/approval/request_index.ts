import { readStatement, type Terms } from "./statement.ts";
import { canonicalJson, isObject, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import type { Execution } from "../log/event.ts";
import type { Entry } from "../log/line.ts";
import type { Summary } from "../log/row_index.ts";
import { type Approval, LEVELS } from "../policy/policy.ts";
import { executionOf } from "../log/execution_of.ts";
import { signatureIn, type Vote } from "./vote.ts";
import { recordedLimits } from "./grant.ts";

/** A vote, and when its row was written. */
interface RecordedVote extends Vote {
  readonly at: number;
}

/** The state of one request for approval, according to the log. */
export interface RequestState {
  readonly terms: Terms;
  /** The execution of the call that opened the request. The rows of decisions and of the expiry belong to it. */
  readonly execution: Execution;
  /** What the policy asked for when the request was opened. A call may use the request only if its own terms are these. */
  readonly needs: Pick<Approval, "source" | "level" | "quorum" | "self" | "grant">;
  /** The actor who made the call. */
  readonly requester: string;
  readonly requestedAt: number;
  /** Approvals and grants. The reader checks them against its policy, so the HMAC secret alone approves nothing. */
  readonly votes: RecordedVote[];
  /** How many calls have run under the grant on this request. A grant outlives its request. */
  used: number;
  /** Set once the grant was revoked, or its request denied. */
  revoked?: boolean;
  /** The reason that came with a denial. */
  reason?: string;
  end: "spent" | "denied" | "expired" | undefined;
  /** False once a later row is missing or unverified. That row may have spent the request, so it grants nothing. */
  intact: boolean;
  /** When an ended request is forgotten. */
  forgetAt?: number;
}

/** A request in the saved index. Its evidence is text, which keeps the digits of its numbers. */
type SavedRequest = Omit<RequestState, "execution"> & { execution: Omit<Execution, "evidence">; evidence: string };

/** Long enough for a held call to learn that another call spent its approval. */
const KEEP_ENDED_MS = 60_000;
/** Past its expiry, so that a clock that runs ahead for a while does not erase a denial. */
const KEEP_DENIAL_MS = 24 * 60 * 60 * 1000;

/**
 * The requests in a log that have not ended, and those that ended lately. Rows count in the order of the log, whatever
 * their timestamps say. A request that is unknown or not intact grants nothing.
 */
export class RequestIndex implements Summary {
  #requests = new Map<string, RequestState>();
  /** The requests that are intact, and have not ended or have a grant. */
  #open = new Set<RequestState>();
  #sizeAfterPruning = 0;

  get(nonce: string): RequestState | undefined {
    return this.#requests.get(nonce);
  }

  /** Oldest first. */
  all(): RequestState[] {
    return [...this.#requests.values()];
  }

  get atStake(): boolean {
    const now = Date.now();
    for (const found of this.#open) {
      if ((!found.end && found.terms.expiresAt > now) || grantEnd(found) > now) return true;
    }
    return false;
  }

  apply({ row, evidence: text }: Entry): void {
    const parsed = row.phase === "approval" && text !== undefined ? parseJson(text) : undefined;
    if (!parsed?.ok || !matters(row, parsed.value)) return;
    if (row.outcome === "pending_approval") return this.#add(toRequestState(row, parsed.value));
    const approval = member(parsed.value, "approval");
    const [used, revoked, found] = ["grant", "revokes", "nonce"].map((key) =>
      this.get(textMember(approval, key) ?? "")
    );
    if (used) used.used++;
    if (revoked) revoked.revoked = true;
    if (!found || found.end) return;
    const decision = readStatement(textMember(approval, "statement") ?? "")?.decision;
    if (row.outcome === "success" && member(row.actor, "kind") === "human") {
      if (decision) found.votes.push({ decision, signature: signatureIn(approval), at: timeOf(row) });
      return;
    }
    found.end = row.outcome === "success" ? "spent" : row.outcome === "denied" ? "denied" : "expired";
    if (found.end === "denied") {
      [found.revoked, found.reason] = [true, decision?.verdict === "deny" ? decision.reason : undefined];
    }
    const keptUntil = found.end === "denied" ? found.terms.expiresAt + KEEP_DENIAL_MS : timeOf(row) + KEEP_ENDED_MS;
    found.forgetAt = Math.max(keptUntil, grantEnd(found) + KEEP_ENDED_MS);
    if (grantEnd(found) === 0) this.#open.delete(found);
  }

  interrupt(): void {
    for (const found of this.#open) found.intact = false;
    this.#open.clear();
  }

  save(): string {
    this.#prune();
    return JSON.stringify(
      this.all().map(({ execution: { evidence, ...execution }, ...rest }): SavedRequest => (
        { ...rest, execution, evidence: canonicalJson(evidence) }
      )),
    );
  }

  restore(saved: string | undefined): void {
    const requests = (JSON.parse(saved ?? "[]") as SavedRequest[]).map(
      ({ execution, evidence: text, ...rest }): RequestState => {
        const parsed = parseJson(text);
        return {
          ...rest,
          execution: { ...execution, evidence: parsed.ok && isObject(parsed.value) ? parsed.value : {} },
        };
      },
    );
    this.#requests = new Map(requests.map((found) => [found.terms.nonce, found]));
    this.#open = new Set(requests.filter((found) => found.intact && (!found.end || grantEnd(found) > 0)));
  }

  #add(opened: RequestState): void {
    if (this.#requests.has(opened.terms.nonce)) return;
    if (this.#requests.size > 2 * this.#sizeAfterPruning) this.#prune();
    this.#requests.set(opened.terms.nonce, opened);
    this.#open.add(opened);
  }

  #prune(): void {
    const now = Date.now();
    for (const [nonce, found] of this.#requests) {
      if ((found.forgetAt ?? Infinity) >= now) continue;
      this.#requests.delete(nonce);
      this.#open.delete(found);
    }
    this.#sizeAfterPruning = this.#requests.size;
  }
}

/** The latest time at which a grant on the request could allow a call. 0 if none could. */
export function grantEnd({ votes, used, revoked }: RequestState): number {
  return Math.max(
    0,
    ...votes.map(({ decision, at }) =>
      decision.verdict === "grant" && !revoked && used < decision.limits.calls
        ? recordedLimits(decision.limits, at).until
        : 0
    ),
  );
}

/** A retry that is told to wait, or that it is denied, changes nothing. */
function matters(row: JsonObject, evidence: Json): boolean {
  const approval = member(evidence, "approval");
  if (row.outcome === "pending_approval") return member(approval, "digest") !== undefined;
  return approval !== undefined && (row.outcome !== "denied" || member(row.actor, "kind") === "human");
}

function timeOf(row: JsonObject): number {
  return Date.parse(textMember(row, "completedAt") ?? "");
}

export function toRequestState(row: JsonObject, evidence: Json): RequestState {
  const text = (holder: Json | undefined, key: string): string => textMember(holder, key) ?? "";
  const { approval, ...facts } = isObject(evidence) ? evidence : {};
  const grant = member(approval, "grant");
  return {
    terms: {
      tenant: text(row, "tenantId"),
      server: text(facts, "server"),
      tool: text(facts, "tool"),
      action: text(row, "actionId"),
      digest: text(approval, "digest"),
      mapping: text(facts, "mapping"),
      nonce: text(row, "auditId"),
      expiresAt: Date.parse(text(approval, "expiresAt")) || 0,
    },
    execution: executionOf(row, facts),
    needs: {
      source: text(facts, "ruleFile") === "admin" ? "admin" : undefined,
      level: LEVELS.find((level) => level === text(approval, "level")) ?? "manager",
      quorum: Number(member(approval, "quorum")) || 1,
      self: member(approval, "self") !== false,
      grant: isObject(grant) ? { calls: Number(grant.calls), forMs: Number(grant.forMs) } : undefined,
    },
    requester: text(row.actor, "id"),
    requestedAt: timeOf(row),
    votes: [],
    used: 0,
    end: undefined,
    intact: true,
  };
}
