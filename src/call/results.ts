import { type Json, member, textMember } from "../std/json.ts";
import { Jobs } from "../std/async.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import { type Event, type Log, newEvent, type Step } from "../log/event.ts";
import type { ToolPolicy } from "../policy/policy.ts";
import type { Notification, Response } from "../rpc/message.ts";
import type { Executions } from "./describe.ts";
import { CANCELLED, type FailureTest, LOST, type Outcome, outcomeOf, outcomeOfTask } from "./outcome.ts";
import type { Permit } from "./rate_limiter.ts";
import { type Lifetime, MAX_CALLS } from "./open_call.ts";

/** A call that went to the server. */
interface Sent {
  readonly intent: Event;
  /** On the monotonic clock. */
  readonly at: number;
  readonly failureWhen: FailureTest | undefined;
}

const UNANSWERED = { cancelled: CANCELLED, unsent: { ...CANCELLED, status: "unsent" }, lost: LOST, refused: LOST };

/** Follows forwarded calls to their ends, and writes their result rows. No reply waits for one. */
export class Results {
  readonly #log: Log | undefined;
  readonly #executions: Executions;
  readonly #jobs = new Jobs();
  readonly #tasks = new BoundedMap<string, Sent>(MAX_CALLS);
  readonly #rounds = new BoundedMap<string, Sent>(MAX_CALLS);

  /** Without a log, calls are followed and no rows are written. */
  constructor(log: Log | undefined, executions: Executions) {
    this.#log = log;
    this.#executions = executions;
  }

  /** A call that is served from a prefetch gives back its `permit`: the prefetch has taken one for it. */
  follow(lifetime: Lifetime, intent: Event, tool: ToolPolicy, permit: Permit | undefined, prefetchable = false): void {
    const sent = { intent, at: performance.now(), failureWhen: tool.failureWhen };
    lifetime.onEnd((ending) => {
      const served = ending.kind === "answered" ? ending.served : undefined;
      if ((served || ending.kind === "unsent") && permit) this.#jobs.add(permit.giveBack());
      const prefetch = prefetchable ? { hit: served !== undefined, ...served } : undefined;
      if (ending.kind !== "answered") {
        lifetime.onLateReply = (response) => this.#recordLate(sent, response);
        return this.#record(sent, "verify", UNANSWERED[ending.kind], prefetch);
      }
      const outcome = outcomeOf(ending.response, sent.failureWhen);
      if (outcome.status === "input_required") {
        this.#rounds.set(roundKey(intent.execution.idempotencyKey, textMember(outcome.content, "requestState")), sent);
      }
      this.#record(sent, "verify", outcome, prefetch);
      this.#followTask(sent, outcome);
    });
  }

  /**
   * The intent of the round that this call continues: one with the same arguments, to which the server answered
   * `input_required` with this very `requestState`. Each such answer is continued once, and only
   * within `lifetimeMs` of its round.
   */
  continued(idempotencyKey: string, requestState: string | undefined, lifetimeMs = Infinity): Event | undefined {
    const round = this.#rounds.size === 0 ? undefined : this.#rounds.take(roundKey(idempotencyKey, requestState));
    // The monotonic clock stands still while the machine sleeps, and the wall clock may be set back.
    const age = round ? Math.max(performance.now() - round.at, Date.now() - round.intent.time) : Infinity;
    return age < lifetimeMs ? round?.intent : undefined;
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

  /** Resolves when every row so far is with the log. */
  finished(): Promise<void> {
    return this.#jobs.finished();
  }

  /** The call's own result row says that it was cancelled or lost. This one adds that it ran all the same. */
  #recordLate(sent: Sent, response: Response): void {
    const { status, content } = outcomeOf(response, sent.failureWhen);
    this.#record(sent, "cleanup", { outcome: "expired", status: `late_${status}`, content });
  }

  /** A task may have ended by the time that its handle comes. */
  #followTask(sent: Sent, { taskId, content }: Outcome): void {
    if (taskId === undefined) return;
    this.#tasks.set(taskId, sent);
    this.#sawTask(taskId, member(content, "task") ?? content);
  }

  #sawTask(taskId: string | undefined, state: Json | undefined): void {
    this.#endTask(taskId, (failureWhen) => outcomeOfTask(state, failureWhen));
  }

  /** `read` gives undefined while the task's outcome is unknown. */
  #endTask(taskId: string | undefined, read: (failureWhen: FailureTest | undefined) => Outcome | undefined): void {
    const sent = taskId === undefined ? undefined : this.#tasks.get(taskId);
    const outcome = sent && read(sent.failureWhen);
    if (taskId === undefined || !sent || !outcome) return;
    this.#tasks.take(taskId);
    this.#record(sent, "verify", { ...outcome, status: `task_${outcome.status}` });
  }

  /** The log itself reports a row that it cannot store. */
  #record(sent: Sent, phase: Step["phase"], outcome: Outcome, prefetch?: Json): void {
    if (this.#log) this.#jobs.add(this.#write(this.#log, sent, phase, outcome, prefetch));
  }

  async #write(
    log: Log,
    { intent, at }: Sent,
    phase: Step["phase"],
    { outcome, status, error, content }: Outcome,
    prefetch: Json | undefined,
  ): Promise<void> {
    const durationMs = Math.round(performance.now() - at);
    const result = content === undefined ? undefined : await this.#executions.digest(content);
    const evidence = prefetch ? { prefetch, result, status } : { result, status };
    const step = { phase, outcome, error, durationMs, priorAuditId: intent.auditId, evidence };
    await log.appendDeferred(newEvent(intent.execution, step));
  }
}

function roundKey(idempotencyKey: string, requestState: string | undefined): string {
  return `${idempotencyKey} ${JSON.stringify(requestState ?? null)}`;
}
