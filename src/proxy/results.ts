import { type Json, textMember } from "../bytes/json.ts";
import { Jobs } from "../bytes/later.ts";
import { Recent } from "../bytes/recent.ts";
import { type Event, type Log, newEvent, type Step } from "../log/event.ts";
import { exactIdKey, type Notification, type Response } from "../rpc/message.ts";
import type { Executions } from "./executions.ts";
import { type Exchange, MAX_CALLS } from "./in_flight.ts";
import { CANCELLED, LOST, type Outcome, outcomeOf, outcomeOfTask } from "./outcome.ts";
import type { Slot } from "./tally.ts";

/** A call that went to the server. */
interface Sent {
  readonly intent: Event;
  /** On the monotonic clock. */
  readonly at: number;
}

/** Follows forwarded calls to their ends, and writes their result rows. No reply waits for one. */
export class Results {
  readonly #log: Log | undefined;
  readonly #executions: Executions;
  readonly #jobs = new Jobs();
  readonly #cancelled = new Recent<string, Sent>(MAX_CALLS);
  readonly #tasks = new Recent<string, Sent>(MAX_CALLS);
  readonly #rounds = new Recent<string, Event>(MAX_CALLS);

  /** Without a log, calls are followed and no rows are written. */
  constructor(log: Log | undefined, executions: Executions) {
    this.#log = log;
    this.#executions = executions;
  }

  /** A call that is served from a prefetch gives back its `slot`: the prefetch has taken one for it. */
  follow(exchange: Exchange, intent: Event, slot: Slot | undefined, prefetchable = false): void {
    const sent = { intent, at: performance.now() };
    exchange.onEnd((ending) => {
      if (ending.kind === "cancelled") this.#cancelled.set(exchange.key, sent);
      const outcome = ending.kind === "answered"
        ? outcomeOf(ending.response)
        : ending.kind === "cancelled"
        ? CANCELLED
        : LOST;
      if (outcome.taskId !== undefined) this.#tasks.set(outcome.taskId, sent);
      if (outcome.status === "input_required") {
        this.#rounds.set(roundKey(intent.execution.idempotencyKey, outcome.content), intent);
      }
      const served = ending.kind === "answered" ? ending.served : undefined;
      if (served && slot) this.#jobs.add(slot.giveBack());
      this.#record(sent, "verify", outcome, prefetchable ? { hit: served !== undefined, ...served } : undefined);
    });
  }

  /** Gives the function that ends a prefetch. */
  followPrefetch(intent: Event, slot: Slot | undefined): (ending: Response | "unsent" | "cancelled" | "lost") => void {
    const sent = { intent, at: performance.now() };
    const outcomes = { unsent: { ...CANCELLED, status: "unsent" }, cancelled: CANCELLED, lost: LOST };
    return (ending) => {
      if (ending === "unsent" && slot) this.#jobs.add(slot.giveBack());
      this.#record(sent, "verify", typeof ending === "string" ? outcomes[ending] : outcomeOf(ending));
    };
  }

  /**
   * The intent of the round that this call continues: one with the same arguments, to which the server answered
   * `input_required` with this very `requestState`. Each such answer is continued once, and only
   * within `lifetimeMs` of its round.
   */
  continued(idempotencyKey: string, params: Json | undefined, lifetimeMs = Infinity): Event | undefined {
    const round = this.#rounds.size === 0 ? undefined : this.#rounds.take(roundKey(idempotencyKey, params));
    return round && Date.now() - round.time < lifetimeMs ? round : undefined;
  }

  /** Looks at a reply for the end of a task, or for the late result of a cancelled call. */
  sawResponse(response: Response, exchange: Exchange | undefined): void {
    if (exchange === undefined) {
      const sent = this.#cancelled.take(exactIdKey(response.id));
      if (!sent) return;
      // The call's own result row already says that it was cancelled. This one adds that it ran all the same.
      const { status, content } = outcomeOf(response);
      this.#record(sent, "cleanup", { outcome: "expired", status: `late_${status}`, content });
    } else if (exchange.method === "tasks/result") this.#endTask(exchange.taskId, outcomeOf(response));
    else if (exchange.method === "tasks/get" || exchange.method === "tasks/cancel") {
      this.#endTask(exchange.taskId, outcomeOfTask(response.result));
    }
  }

  sawNotification({ method, params }: Notification): void {
    if (method !== "notifications/tasks" && method !== "notifications/tasks/status") return;
    this.#endTask(textMember(params, "taskId"), outcomeOfTask(params));
  }

  /** Resolves when every row so far is with the log. */
  finished(): Promise<void> {
    return this.#jobs.finished();
  }

  #endTask(taskId: string | undefined, outcome: Outcome | undefined): void {
    const sent = taskId !== undefined && outcome ? this.#tasks.take(taskId) : undefined;
    if (sent && outcome) this.#record(sent, "verify", { ...outcome, status: `task_${outcome.status}` });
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
    await log.note(newEvent(intent.execution, step));
  }
}

function roundKey(idempotencyKey: string, holder: Json | undefined): string {
  return `${idempotencyKey} ${JSON.stringify(textMember(holder, "requestState") ?? null)}`;
}
