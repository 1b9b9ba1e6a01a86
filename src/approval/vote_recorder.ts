import type { ApprovalStore, Posted } from "./store.ts";
import { type CountedVote, countVote, type Signer, type Vote } from "./vote.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import { quote } from "../std/text.ts";
import { type Event, type Log, newEvent } from "../log/event.ts";
import type { RowIndex } from "../log/row_index.ts";
import { type Policy, signersFor } from "../policy/policy.ts";
import { RequestIndex, type RequestState } from "./request_index.ts";

const MAX_SEEN = 10_000;

export interface ApprovalDeps {
  readonly policy: () => Policy;
  readonly server: string;
  readonly log: Log;
  readonly store: ApprovalStore;
  readonly warn: (message: string) => void;
}

/** Carries votes from the untrusted store into the log, and wipes the requests that have ended. One job at a time. */
export class VoteRecorder {
  readonly ledger = new RequestIndex();
  readonly #office: ApprovalDeps;
  readonly #index: RowIndex;
  /** For each request, who made its signatures, and how many of those have been checked. */
  readonly #checked = new WeakMap<RequestState, { policy: Policy; approvers: Set<string>; signatures: number }>();
  /** Votes that need no second look: they are in the log, or void. */
  #seen = new BoundedMap<string, true>(MAX_SEEN);
  #seenUnder: Policy | undefined;

  constructor(office: ApprovalDeps) {
    this.#office = office;
    this.#index = office.log.index(this.ledger);
  }

  /** Nobody, for a request that this proxy cannot serve. */
  signersOf(request: RequestState): readonly Signer[] {
    const { level, source } = request.needs;
    return this.isOurs(request) ? signersFor(this.#office.policy(), level, source) : [];
  }

  /** A request that a mapping given by `--mapping` asked for belongs to that very version of the file. */
  isOurs({ terms: { server, mapping }, execution }: RequestState): boolean {
    const policy = this.#office.policy();
    const survivesEdits = policy.editable || (policy.files.length > 0 && execution.evidence.ruleFile !== undefined);
    return server === this.#office.server && (mapping === policy.hash || survivesEdits);
  }

  /** The approvers whose signatures for a request are in the log, and hold under the policy in force. */
  approversOf(found: RequestState): ReadonlySet<string> {
    const checked = this.#checked.get(found);
    return checked?.policy === this.#office.policy() ? checked.approvers : new Set();
  }

  /** Appends the rows that `choose` gives once the ledger is current, with no other proxy in between. */
  async write(choose: () => readonly Event[] | Promise<readonly Event[]>): Promise<void> {
    // Any long read comes first, so that the lock is held for the newest rows only.
    await this.read();
    await this.#office.log.appendAfter(async (tail) => {
      await this.#index.reach(tail);
      await this.#checkSignatures();
      return await choose();
    });
    await this.read();
  }

  /** Brings the ledger up to date with the log. */
  async read(): Promise<void> {
    await this.#index.update();
    await this.#checkSignatures();
  }

  async #checkSignatures(): Promise<void> {
    for (const found of this.ledger.all()) {
      const { end, signatures, terms } = found;
      if (end || signatures.length === 0 || !this.isOurs(found)) continue;
      const policy = this.#office.policy(), known = this.#checked.get(found), signers = this.signersOf(found);
      const checked = known?.policy === policy ? known : { policy, approvers: new Set<string>(), signatures: 0 };
      this.#checked.set(found, checked);
      for (const signature of signatures.slice(checked.signatures)) {
        const vote = await countVote({ verdict: "approve", signature }, terms, signers);
        if (typeof vote !== "string") checked.approvers.add(vote.approver);
        checked.signatures++;
      }
    }
  }

  /**
   * Records new votes and expiries, from what the store gave as due. With nothing to record it does not touch the log.
   * Throws if the store fails.
   */
  async sweep(posted: readonly Posted[]): Promise<void> {
    const { store, server, policy } = this.#office;
    // A vote that was void under the last policy may count under this one.
    if (this.#seenUnder !== policy()) this.#seen = new BoundedMap(MAX_SEEN);
    this.#seenUnder = policy();
    const now = Date.now();
    const due = posted.filter(({ notice, votes }) =>
      notice.server === server &&
      (notice.expiresAt <= now || votes.some((vote) => !this.#seen.has(voteKey(notice.nonce, vote))))
    );
    if (due.length === 0 && this.#expired(now).length === 0) return;
    await this.read();
    const votes = await this.#count(due);
    await this.write(() => this.#rowsFor(votes, now));
    for (const { notice: { nonce }, votes } of due) {
      const found = this.ledger.get(nonce);
      // A request is in the log before it is in the store, so one that the log lacks is forged or left from another log.
      if (!found || found.end) await store.remove(nonce);
      else for (const vote of votes) this.#seen.set(voteKey(nonce, vote), true);
    }
  }

  async #count(due: readonly Posted[]): Promise<Map<string, CountedVote[]>> {
    const counted = new Map<string, CountedVote[]>();
    for (const { notice: { nonce }, votes } of due) {
      const found = this.ledger.get(nonce);
      if (!found || found.end || !this.isOurs(found)) continue;
      const { terms } = found;
      counted.set(nonce, []);
      for (const vote of votes.filter((vote) => !this.#seen.has(voteKey(nonce, vote)))) {
        const result = await countVote(vote, terms, this.signersOf(found));
        if (typeof result !== "string") counted.get(nonce)?.push(result);
        else this.#office.warn(`a decision on a call to ${quote(terms.tool)} counts for nothing: ${result}`);
      }
    }
    return counted;
  }

  #rowsFor(counted: ReadonlyMap<string, readonly CountedVote[]>, now: number): Event[] {
    const rows: Event[] = [];
    const denied = new Set<string>();
    for (const [nonce, votes] of counted) {
      const found = this.ledger.get(nonce);
      if (!found || found.end) continue;
      const approvedBy = new Set(this.approversOf(found));
      const { quorum } = found.needs;
      for (const { verdict, approver, statement, signature } of votes) {
        if (denied.has(nonce) || (verdict === "approve" && approvedBy.has(approver))) continue;
        if (verdict === "approve") approvedBy.add(approver);
        else denied.add(nonce);
        rows.push(newEvent(found.execution, {
          phase: "approval",
          outcome: verdict === "approve" ? "success" : "denied",
          human: approver,
          priorAuditId: nonce,
          evidence: { approval: { nonce, quorum, statement, signature } },
        }));
      }
    }
    for (const { execution, terms: { nonce } } of this.#expired(now)) {
      if (denied.has(nonce)) continue;
      const evidence = { approval: { nonce }, status: "expired" };
      rows.push(newEvent(execution, { phase: "approval", outcome: "expired", priorAuditId: nonce, evidence }));
    }
    return rows;
  }

  #expired(now: number): RequestState[] {
    return this.ledger.all().filter(({ end, terms }) =>
      !end && terms.expiresAt <= now && terms.server === this.#office.server
    );
  }
}

function voteKey(nonce: string, { verdict, signature }: Vote): string {
  return `${nonce} ${verdict} ${signature}`;
}
