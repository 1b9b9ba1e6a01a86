import { type Event, eventRow, type Log, newEvent, type Step } from "../log/event.ts";
import type { Policy, ToolPolicy } from "../policy/policy.ts";
import type { Notification, Request, Response } from "../rpc/message.ts";
import { Jobs } from "../std/async.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import type { Warn } from "../std/errors.ts";
import { isObject, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import { quote, shorten } from "../std/text.ts";
import { afterIntent, type Executions } from "./describe.ts";
import { type Lifetime, MAX_CALLS } from "./open_call.ts";
import { type CallResult, CANCELLED, type FailureTest, LOST, outcomeOf, outcomeOfTask } from "./outcome.ts";
import type { Permit } from "./rate_limiter.ts";
import { type Enforceable, type Findings, findingsEvidence, screen } from "./screen.ts";

/** A call that went to the server. */
export interface SentCall {
  readonly intent: Event;
  /** When it was sent, by `performance.now()`. */
  readonly at: number;
  readonly failureWhen?: FailureTest;
  /** The `termsOf` the approval that it had, if any. */
  readonly terms?: string;
}

interface ResultSettings {
  readonly log: Log;
  readonly executions: Executions;
  readonly policy: () => Policy;
  /** The most that the caller can do about a secret in a result. A hook cannot do all that a proxy can. */
  readonly canEnforce: Enforceable;
  readonly warn: Warn;
}

interface Forwarded {
  readonly action: ToolPolicy;
  readonly terms: string | undefined;
  readonly permit: Permit | undefined;
  /** Whether the result row says if a prefetch served the call. */
  readonly prefetchable: boolean;
}

const UNANSWERED = { cancelled: CANCELLED, unsent: { ...CANCELLED, status: "unsent" }, lost: LOST, refused: LOST };
const TASK_REQUESTS: ReadonlyMap<string, string> = new Map([["tasks/update", "task_update"], [
  "tasks/cancel",
  "task_cancel",
]]);

/** Follows forwarded calls to their ends, and writes their result rows. No reply waits for one. */
export class Results {
  readonly #settings: ResultSettings;
  readonly #jobs = new Jobs();
  readonly #tasks = new BoundedMap<string, SentCall>(MAX_CALLS);
  readonly #rounds = new BoundedMap<string, SentCall>(MAX_CALLS);
  /** Findings outside any call that have been reported. A server may repeat one in each notification. */
  readonly #reported = new BoundedMap<string, true>(MAX_CALLS);
  #sealFailure: string | undefined;

  constructor(settings: ResultSettings) {
    this.#settings = settings;
  }

  /** A call that is served from a prefetch gives back its permit: the prefetch has taken one for it. */
  follow(lifetime: Lifetime, intent: Event, { action, terms, permit, prefetchable }: Forwarded): void {
    const sent = { intent, at: performance.now(), failureWhen: action.failureWhen, terms };
    lifetime.onEnd((ending) => {
      const served = ending.kind === "answered" ? ending.served : undefined;
      if ((served || ending.kind === "unsent") && permit) this.#jobs.add(permit.giveBack());
      const prefetch = prefetchable ? { hit: served !== undefined, ...served } : undefined;
      if (ending.kind !== "answered") {
        lifetime.onLateReply = (response) => this.#recordLate(sent, response);
        return this.record(sent, "verify", UNANSWERED[ending.kind], prefetch);
      }
      const outcome = outcomeOf(ending.response, sent.failureWhen);
      if (outcome.status === "input_required") {
        this.#rounds.set(roundKey(intent.execution.idempotencyKey, textMember(outcome.content, "requestState")), sent);
      }
      this.record(sent, "verify", outcome, prefetch);
      this.#followTask(sent, outcome);
    });
  }

  /**
   * The round that a call continues: one with the same arguments, to which the server answered `input_required` with
   * this very `requestState`. Each such answer is continued once, and only within `lifetimeMs` of its round.
   */
  continued(idempotencyKey: string, requestState: string | undefined, lifetimeMs = Infinity): SentCall | undefined {
    const round = this.#rounds.size === 0 ? undefined : this.#rounds.take(roundKey(idempotencyKey, requestState));
    // The monotonic clock stands still while the machine sleeps, and the wall clock may be set back.
    const age = round ? Math.max(performance.now() - round.at, Date.now() - round.intent.time) : Infinity;
    return age < lifetimeMs ? round : undefined;
  }

  /** Under a policy file, a client's request that steers a task gets a row on the task's call. */
  sawRequest({ method, params }: Request): void {
    const status = TASK_REQUESTS.get(method);
    const sent = status && this.#tasks.get(textMember(params, "taskId") ?? "");
    if (!sent || !isObject(params) || this.#settings.policy().files.length === 0) return;
    const content = method === "tasks/update" ? { ...params, taskId: undefined, _meta: undefined } : undefined;
    this.#jobs.add(this.#write(sent, "cleanup", { outcome: "success", status, content }, "flag"));
  }

  /** Looks for the end of a task in the reply to a request about it. */
  sawResponse(response: Response, { method, taskId }: { method: string; taskId: string | undefined }): void {
    if (method === "tasks/result") this.#endTask(taskId, (failureWhen) => outcomeOf(response, failureWhen));
    else if (method === "tasks/get" || method === "tasks/cancel") this.#sawTask(taskId, response.result);
  }

  sawNotification({ method, params }: Notification): void {
    if (method !== "notifications/tasks" && method !== "notifications/tasks/status") return;
    this.#sawTask(textMember(params, "taskId"), params);
  }

  /** Scans something that gets no result row, such as a passthrough tool's result, and reports any secret in it. */
  screenUnrecorded(about: { tool: string } | { method: string }, content: Json | undefined): void {
    const { log, canEnforce, warn } = this.#settings;
    const policy = this.#settings.policy();
    const findings = screen(policy, content);
    if (!findings?.secrets.length) return;
    const name = shorten("tool" in about ? about.tool : about.method, 200);
    const key = `${name} ${findings.secrets}`;
    if ("method" in about && this.#reported.has(key)) return;
    this.#reported.set(key, true);
    const evidence = {
      server: policy.server,
      ["tool" in about ? "tool" : "method"]: name,
      ...findingsEvidence(findings, "method" in about ? "redact" : canEnforce),
    };
    if (policy.extensions) this.#jobs.add(log.appendDeferred(eventRow("secret_found", evidence)));
    else warn(`the server sent a secret (${findings.secrets.join(", ")}) in ${quote(name)}, which gets no row`);
  }

  /** Writes a call's result row. A hook calls this in another process than the one that stored the intent. */
  record(sent: SentCall, phase: Step["phase"], outcome: CallResult, prefetch?: Json): void {
    if (this.#settings.policy().recordResults) {
      this.#jobs.add(this.#write(sent, phase, outcome, this.#settings.canEnforce, prefetch));
    } else this.screenUnrecorded({ tool: textMember(sent.intent.execution.evidence, "tool") ?? "" }, outcome.content);
  }

  /** Resolves when every row so far is with the log. */
  finished(): Promise<void> {
    return this.#jobs.finished();
  }

  /** The call's own result row says that it was cancelled or lost. This one adds that it ran all the same. */
  #recordLate(sent: SentCall, response: Response): void {
    const { status, content } = outcomeOf(response, sent.failureWhen);
    this.record(sent, "cleanup", { outcome: "expired", status: `late_${status}`, content });
  }

  /** A task may have ended by the time that its handle comes. */
  #followTask(sent: SentCall, { taskId, content }: CallResult): void {
    if (taskId === undefined) return;
    this.#tasks.set(taskId, sent);
    this.#sawTask(taskId, member(content, "task") ?? content);
  }

  #sawTask(taskId: string | undefined, state: Json | undefined): void {
    this.#endTask(taskId, (failureWhen) => outcomeOfTask(state, failureWhen));
  }

  /** `read` gives undefined while the task's outcome is unknown. */
  #endTask(taskId: string | undefined, read: (failureWhen: FailureTest | undefined) => CallResult | undefined): void {
    const sent = taskId === undefined ? undefined : this.#tasks.get(taskId);
    const outcome = sent && read(sent.failureWhen);
    if (taskId === undefined || !sent || !outcome) return;
    this.#tasks.take(taskId);
    this.record(sent, "verify", { ...outcome, status: `task_${outcome.status}` });
  }

  /** The log itself reports a row that it cannot store. */
  async #write(
    { intent, at }: SentCall,
    phase: Step["phase"],
    { outcome, status, error, content }: CallResult,
    canEnforce: Enforceable,
    prefetch?: Json,
  ): Promise<void> {
    const durationMs = Math.round(performance.now() - at);
    const policy = this.#settings.policy();
    const findings = screen(policy, content);
    let evidence: JsonObject = prefetch ? { prefetch, status } : { status };
    if (content !== undefined) {
      evidence = { ...evidence, ...await this.#describe(policy, content, findings, canEnforce) };
    }
    const step = { phase, outcome, error, durationMs, priorAuditId: intent.auditId, evidence };
    await this.#settings.log.appendDeferred(newEvent(afterIntent(intent.execution), step));
  }

  async #describe(
    policy: Policy,
    result: Json,
    findings: Findings | undefined,
    canEnforce: Enforceable,
  ): Promise<JsonObject> {
    const { executions, warn } = this.#settings;
    const { digest, bytes, content, sealFailure } = await executions.describe(
      result,
      Boolean(findings?.secrets.length),
    );
    // The call has run, so its row is written all the same.
    if (sealFailure !== undefined && sealFailure !== this.#sealFailure) warn(`a result was not kept: ${sealFailure}`);
    this.#sealFailure = sealFailure;
    if (policy.files.length === 0) return { result: digest };
    return { result: digest, resultBytes: bytes, content, ...findings && findingsEvidence(findings, canEnforce) };
  }
}

function roundKey(idempotencyKey: string, requestState: string | undefined): string {
  return `${idempotencyKey} ${JSON.stringify(requestState ?? null)}`;
}
