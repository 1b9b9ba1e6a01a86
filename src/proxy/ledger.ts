import type { Terms } from "../approval/statement.ts";
import { countVote, type Signer } from "../approval/vote.ts";
import { isList, isObject, type Json, type JsonObject, member, textMember } from "../bytes/json.ts";
import { parseJson } from "../bytes/parse_json.ts";
import type { Execution } from "../log/event.ts";
import type { Entry } from "../log/line.ts";

/** One request for approval, as the log tells it. */
export interface Case {
  readonly terms: Terms;
  /** That of the call that asked first. Decisions and the expiry join its rows. */
  readonly execution: Execution;
  readonly requestedAt: number;
  readonly approvedBy: Set<string>;
  end: "spent" | "denied" | "expired" | undefined;
}

/** Rows are stamped a little before they are written, so their times are not quite in order. */
const SLACK_MS = 60_000;

/**
 * What the log says of recent requests. It reads back from the newest row with no gap, so a request that it knows is
 * never missing the row that spent it. A request that it does not know grants nothing.
 */
export class Ledger {
  readonly #signersOf: (terms: Terms) => readonly Signer[];
  readonly #cases = new Map<string, Case>();
  #head: string | undefined;
  #since = Infinity;

  constructor(signersOf: (terms: Terms) => readonly Signer[]) {
    this.#signersOf = signersOf;
  }

  get(nonce: string): Case | undefined {
    return this.#cases.get(nonce);
  }

  /** Oldest first. */
  all(): Case[] {
    return [...this.#cases.values()];
  }

  /** Catches up, and makes sure that it knows all requests made after `since`. One read at a time. */
  async read(history: AsyncIterable<Entry>, since: number): Promise<void> {
    const known = since >= this.#since ? this.#head : undefined;
    const rows: { row: JsonObject; evidence: Json }[] = [];
    let head: string | undefined;
    let joined = false;
    for await (const { row, evidence, signature } of history) {
      head ??= signature;
      joined = signature === known;
      if (joined || timeOf(row) < since - SLACK_MS) break;
      const parsed = row.phase === "approval" && evidence !== undefined ? parseJson(evidence) : undefined;
      if (parsed?.ok && matters(row, parsed.value)) rows.push({ row, evidence: parsed.value });
    }
    if (!joined) {
      this.#cases.clear();
      this.#since = since;
    }
    this.#head = head;
    for (const { row, evidence } of rows.reverse()) await this.#apply(row, evidence);
    for (const [nonce, { end, terms }] of this.#cases) if (end && terms.expiresAt < since) this.#cases.delete(nonce);
  }

  async #apply(row: JsonObject, evidence: Json): Promise<void> {
    const approval = member(evidence, "approval");
    if (row.outcome === "pending_approval") {
      const opened = toCase(row, evidence);
      if (!this.#cases.has(opened.terms.nonce)) this.#cases.set(opened.terms.nonce, opened);
      return;
    }
    const found = this.#cases.get(textMember(approval, "nonce") ?? "");
    if (!found) return;
    if (row.outcome !== "success") found.end ??= row.outcome === "denied" ? "denied" : "expired";
    else if (member(row.actor, "kind") !== "human") found.end ??= "spent";
    else {
      // Checked again, so that not even the HMAC secret is enough to make up an approval.
      const signature = textMember(approval, "signature") ?? "";
      const vote = await countVote({ verdict: "approve", signature }, found.terms, this.#signersOf(found.terms));
      if (typeof vote !== "string") found.approvedBy.add(vote.approver);
    }
  }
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

function toCase(row: JsonObject, evidence: Json): Case {
  const text = (holder: Json | undefined, key: string): string => textMember(holder, key) ?? "";
  const { approval, ...facts } = isObject(evidence) ? evidence : {};
  const { subject, complianceScope } = row;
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
    execution: {
      executionId: text(row, "executionId"),
      idempotencyKey: text(row, "idempotencyKey"),
      actionId: text(row, "actionId"),
      subject: {
        kind: text(subject, "kind"),
        selectorType: text(subject, "selectorType"),
        selectorValue: text(subject, "selectorValue"),
        selectorRepresentation: text(subject, "selectorRepresentation") === "raw" ? "raw" : "sha256_salted",
        selectorKeyId: textMember(subject, "selectorKeyId") ?? null,
      },
      complianceScope: isList(complianceScope) ? complianceScope.map(String) : [],
      evidence: facts,
    },
    requestedAt: timeOf(row),
    approvedBy: new Set(),
    end: undefined,
  };
}
