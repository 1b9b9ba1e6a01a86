import { MAX_ARGUMENTS_TEXT, writeArgumentsText } from "./statement.ts";
import type { Hashing } from "../std/hashing.ts";
import { Condition, sleep, within } from "../std/async.ts";
import { causeOf, count, quote } from "../std/text.ts";
import { type Event, newEvent } from "../log/event.ts";
import { type ApprovalDeps, VoteRecorder } from "./vote_recorder.ts";
import type { Executions } from "../call/describe.ts";
import type { Gate, GateDecision, GateRequest } from "../call/gate.ts";
import type { RequestState } from "./request_index.ts";
import { termsOf } from "../policy/policy.ts";

const MAX_OPEN_REQUESTS = 1000;
/** How often the store is read while a call is held, and otherwise. */
const POLL_MS = 100;
const IDLE_POLL_MS = 2000;
const PROGRESS_MS = 1000;
/** How long a shutdown waits for its last look at the store. The next proxy records what it misses. */
const LAST_LOOK_MS = 100;

interface SignedGateSettings extends ApprovalDeps {
  readonly executions: Executions;
  readonly hashing: Hashing;
  /** What a person runs to approve a request. */
  readonly command: (requestId: string) => string;
}

const FAILED = "the approval store or the log failed";

function clamp(ms: number, most: number): number {
  return Math.min(Math.max(ms, 0), most);
}

/** A refusal whose words are safe for the client. */
class RequestRefused extends Error {}

/** The gate of a mapping with approvers: opens requests, waits for their decisions, and spends each approval once. */
export class SignedGate {
  readonly #settings: SignedGateSettings;
  readonly #clerk: VoteRecorder;
  readonly #swept = new Condition();
  readonly #polling: Promise<void>;
  #turn: Promise<unknown> = Promise.resolve();
  #nap = new AbortController();
  #held = 0;
  #closed = false;
  #gone = false;
  #trouble: string | undefined;
  #failedEntries = 0;

  constructor(settings: SignedGateSettings) {
    this.#settings = settings;
    this.#clerk = new VoteRecorder(settings);
    this.#polling = this.#poll();
  }

  readonly gate: Gate = async (question) => {
    if (question.approval.state !== "pending") return question.approval;
    // On the monotonic clock, so that setting the time back does not prolong the wait.
    const deadline = performance.now() + question.approval.waitMs -
      clamp(Date.now() - question.askedAt, question.approval.waitMs);
    question.open.place.standAside();
    try {
      if (!await this.#sheet(question, "")) {
        throw new RequestRefused(`its arguments take more than ${count(MAX_ARGUMENTS_TEXT, "character")} to show`);
      }
      for (;;) {
        const nonce = await this.#enterInTurn(question);
        await this.#wait(question, nonce, deadline);
        const answer = await this.#inTurn(() => Promise.resolve(this.#answer(question, nonce)));
        if (answer) return answer;
      }
    } catch (error) {
      if (!(error instanceof RequestRefused)) this.#report(error);
      return {
        state: "failed",
        cause: error instanceof RequestRefused ? error.message : FAILED,
      };
    }
  };

  async close(): Promise<void> {
    this.#closed = true;
    this.#nap.abort();
    await within(LAST_LOOK_MS, this.#polling);
    this.#gone = true;
    // A job that waits for a slow store fails when the store closes. The exit waits for neither.
    this.#settings.store.close().catch(() => undefined);
  }

  /** A store may take many seconds to fail. The calls that were in line meanwhile do not each wait that long again. */
  #enterInTurn(question: GateRequest): Promise<string> {
    const failedBefore = this.#failedEntries;
    return this.#inTurn(async () => {
      if (this.#failedEntries !== failedBefore) throw new RequestRefused(FAILED);
      try {
        return await this.#enter(question);
      } catch (error) {
        if (!(error instanceof RequestRefused)) this.#failedEntries++;
        throw error;
      }
    });
  }

  /** Finds the call's request or opens one, gives the call its pending row if it must wait, and gives the nonce. */
  async #enter(question: GateRequest): Promise<string> {
    const { store } = this.#settings;
    const { execution, approval: { level, quorum } } = question;
    await this.#clerk.sweep(await store.due(Date.now()));
    let nonce = "";
    let row: Event | undefined;
    await this.#clerk.write(async () => {
      const found = await this.#find(question);
      const evidence = { approval: { nonce: found?.terms.nonce } };
      const step = { phase: "approval", outcome: "pending_approval", priorAuditId: question.pendingRow } as const;
      row = undefined;
      if (!found) row = await this.#opening(question, newEvent(execution, step));
      else if (this.#stateOf(found, quorum) === "pending") row = newEvent(execution, { ...step, evidence });
      nonce = found?.terms.nonce ?? row?.auditId ?? "";
      return row ? [row] : [];
    });
    const found = this.#clerk.ledger.get(nonce);
    if (!nonce) throw new RequestRefused(`${count(MAX_OPEN_REQUESTS, "request")} are open already`);
    if (!found) throw new Error("the log does not hold the request's row");
    if (!row) return nonce;
    question.pendingRow = row.auditId;
    // Each retry posts the request anew, which mends a store that was lost or altered.
    const { terms, requestedAt } = found;
    const signers = this.#clerk.signersOf(found);
    const notice = { ...terms, requestId: execution.idempotencyKey, requestedAt, level, quorum, signers };
    await store.post(notice, await this.#sheet(question, nonce));
    await this.#clerk.read();
    if (this.#clerk.ledger.get(nonce)?.end) await store.remove(nonce);
    return nonce;
  }

  /** The request for this very call that is neither spent nor expired. A denial stands until its expiry. */
  async #find(question: GateRequest): Promise<RequestState | undefined> {
    const live = this.#clerk.ledger.all().filter((found) =>
      found.execution.idempotencyKey === question.execution.idempotencyKey && this.#clerk.isOurs(found) &&
      termsOf(found.needs) === termsOf(question.approval) &&
      this.#stateOf(found, question.approval.quorum) !== "over"
    );
    // After a step of the clock there can be several.
    const found = live.find(({ end }) => end === "denied") ?? live.at(-1);
    if (!found) return undefined;
    const { tool, nonce, digest } = found.terms;
    return tool === question.open.call.tool && digest === await this.#digest(question, nonce) ? found : undefined;
  }

  /** The row that opens a request: its id is the nonce. Undefined if too many are open. */
  async #opening(question: GateRequest, row: Event): Promise<Event | undefined> {
    const open = this.#clerk.ledger.all().filter(({ end, terms }) => !end && terms.expiresAt > row.time);
    if (open.length >= MAX_OPEN_REQUESTS) return undefined;
    const { level, quorum, expiresMs, self } = question.approval;
    const digest = await this.#digest(question, row.auditId);
    const approval = {
      digest,
      expiresAt: new Date(row.time + expiresMs).toISOString(),
      level,
      quorum,
      self: self ? undefined : false,
    };
    return { ...row, step: { ...row.step, evidence: { approval } } };
  }

  async #sheet({ open: { call } }: GateRequest, nonce: string): Promise<string> {
    return writeArgumentsText(call.args, await this.#settings.executions.blind(nonce)) ?? "";
  }

  async #digest(question: GateRequest, nonce: string): Promise<string> {
    return await this.#settings.hashing.sha256(await this.#sheet(question, nonce));
  }

  async #wait({ approval, open }: GateRequest, nonce: string, deadline: number): Promise<void> {
    const pending = (): boolean => this.#stateOf(this.#clerk.ledger.get(nonce), approval.quorum) === "pending";
    const left = (): number => open.lifetime.ending || !pending() ? 0 : deadline - performance.now();
    if (left() <= 0) return;
    if (this.#held++ === 0) this.#nap.abort();
    const done = new AbortController();
    const wake = (): void => this.#swept.changed();
    open.lifetime.signal.addEventListener("abort", wake, { signal: done.signal });
    const progress = (): void => open.reportWaiting?.();
    const ticker = setInterval(progress, PROGRESS_MS);
    const timer = setTimeout(wake, left() + 1);
    progress();
    await this.#swept.until(() => left() <= 0);
    clearInterval(ticker);
    clearTimeout(timer);
    done.abort();
    this.#held--;
  }

  /** Undefined where another call took the approval, and this one should ask anew. */
  #answer(question: GateRequest, nonce: string): GateDecision | undefined {
    const { approval: { quorum, rationale }, execution, open } = question;
    const found = this.#clerk.ledger.get(nonce);
    const state = this.#stateOf(found, quorum);
    const evidence = { approval: { nonce } };
    if (state === "approved") {
      return {
        state,
        spend: (intent) => this.#inTurn(() => this.#spend(question, nonce, intent)),
      };
    }
    if (state === "denied") {
      return { state, rationale: `An approver denied the call to ${quote(open.call.tool)}`, evidence };
    }
    if (!open.lifetime.ending && (found?.end === "spent" || question.pendingRow === undefined)) return undefined;
    const reason = rationale ?? `The call to ${quote(open.call.tool)} awaits approval.`;
    const next = state === "over"
      ? "The request has expired; the same call opens a new one."
      : `Ask an approver to run: ${this.#settings.command(execution.idempotencyKey)}`;
    const expiresAt = state === "over" ? undefined : found?.terms.expiresAt;
    return { state: "pending", rationale: reason, next, expiresAt, auditId: question.pendingRow };
  }

  /** The row that spends the approval and the call's intent are stored together, or neither is. */
  async #spend({ execution, approval, pendingRow }: GateRequest, nonce: string, intent: Event): Promise<boolean> {
    let spent = false;
    await this.#clerk.write(() => {
      const found = this.#clerk.ledger.get(nonce);
      spent = this.#stateOf(found, approval.quorum) === "approved";
      if (!found || !spent) return [];
      const evidence = { approval: { nonce, approvers: [...this.#clerk.approversOf(found)] } };
      return [
        newEvent(execution, { phase: "approval", outcome: "success", priorAuditId: pendingRow, evidence }),
        intent,
      ];
    });
    // If this fails, or we die first, the entry grants nothing and is wiped by its expiry.
    if (spent) await this.#settings.store.remove(nonce).catch((error) => this.#report(error));
    return spent;
  }

  async #poll(): Promise<void> {
    for (let first = true; !this.#closed; first = false) {
      this.#nap = new AbortController();
      await sleep(first || this.#held > 0 ? POLL_MS : IDLE_POLL_MS, this.#nap.signal);
      await this.#look().catch((error) => this.#report(error));
      this.#swept.changed();
    }
  }

  async #look(): Promise<void> {
    // Out of turn, so that a store that does not answer keeps no held call past its deadline.
    const due = await this.#settings.store.due(Date.now());
    if (this.#gone) return;
    await this.#inTurn(async () => {
      await this.#clerk.sweep(due);
      // Another proxy may have recorded the decision.
      if (this.#held > 0) await this.#clerk.read();
      this.#trouble = undefined;
    });
  }

  #inTurn<T>(job: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(job);
    this.#turn = result.catch(() => undefined);
    return result;
  }

  #report(error: unknown): void {
    const cause = causeOf(error);
    if (cause !== this.#trouble && !this.#gone) this.#settings.warn(`calls that need approval are refused: ${cause}`);
    this.#trouble = cause;
  }

  #stateOf(found: RequestState | undefined, quorum: number): "pending" | "approved" | "denied" | "over" {
    if (!found || found.terms.expiresAt <= Date.now()) return "over";
    if (found.end === "denied") return "denied";
    if (found.end || !found.intact) return "over";
    return this.#clerk.approversOf(found).size >= quorum ? "approved" : "pending";
  }
}
