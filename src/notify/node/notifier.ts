import type { Event } from "../../log/event.ts";
import { systemCause } from "../../os/errors.ts";
import { BoundedMap } from "../../std/bounded_map.ts";
import type { Warn } from "../../std/errors.ts";
import { quote } from "../../std/text.ts";
import { kindsOf, type Notice, notificationOf, type NotifyKind } from "../notification.ts";
import type { NotifySettings } from "../../policy/policy.ts";
import { NotifyQueue, queueKey } from "./queue.ts";

export interface RunningSender {
  readonly ended: boolean;
}

interface NotifierSettings {
  readonly logPath: string;
  /** The policy's entries at this moment. */
  readonly targets: () => readonly NotifySettings[];
  readonly requester: string;
  /** Starts a process that runs `sendQueued` for the target, and outlives this one. */
  readonly startSender: (target: NotifySettings) => Promise<RunningSender>;
  readonly warn: Warn;
}

/** After one write to the queues, rows gather for this long, so that a flood of denials makes few files. */
const FLUSH_GAP_MS = 100;
/** While notifications wait, a process looks this often for a failure to report, and for a sender that has died. */
const WATCH_MS = 1000;

/** How messages name a target. A command's arguments may hold a token. */
export function targetName({ command, urlFile }: NotifySettings): string {
  return command ? `the command ${quote(command[0] ?? "")}` : `the webhook in ${urlFile}`;
}

/** Queues a notification for each row of this process that a target asks for, and sees that a sender is at work. */
export class Notifier {
  readonly #settings: NotifierSettings;
  readonly #unqueued: { readonly event: Event; readonly kinds: readonly NotifyKind[] }[] = [];
  /** The calls whose arguments had a secret. Each of their rows says so again. */
  readonly #secretsTold = new BoundedMap<string, true>(10_000);
  /** By `queueKey`: the failure that was last reported. */
  readonly #reported = new Map<string, string>();
  /** By `queueKey`: the sender that this process last started, and how many flushes came before that. */
  readonly #started = new Map<string, { readonly sender: RunningSender; readonly flushes: number }>();
  #flushes = 0;
  #flushTimer: NodeJS.Timeout | undefined;
  #watchTimer: NodeJS.Timeout | undefined;
  #watching: Promise<void>;
  #closed = false;

  constructor(settings: NotifierSettings) {
    this.#settings = settings;
    // An earlier process may have left notifications, and its sender may have been killed.
    this.#watching = this.#watch();
  }

  /** The log's write listener. It runs under the log's lock, so it only notes the rows. */
  readonly wrote = (events: readonly Event[]): void => {
    for (const event of events) {
      const kinds = kindsOf(event);
      if (kinds.length === 0) continue;
      this.#unqueued.push({ event, kinds });
      this.#flushTimer ??= setTimeout(this.#flushInTurn, 0);
    }
  };

  /** It waits for the queue's files and the sender's start, and for no delivery. */
  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#flushTimer);
    this.#flush();
    await this.#watching;
    if (this.#flushes > 0) await this.#watch();
    clearTimeout(this.#watchTimer);
  }

  readonly #flushInTurn = (): void => {
    this.#flushTimer = undefined;
    if (this.#unqueued.length === 0) return;
    this.#flush();
    this.#flushTimer = setTimeout(this.#flushInTurn, FLUSH_GAP_MS);
    this.#watchSoon();
  };

  #flush(): void {
    if (this.#unqueued.length === 0) return;
    this.#flushes++;
    const { logPath, requester, warn } = this.#settings;
    const rows = this.#unqueued.splice(0).map(({ event, kinds }) => ({ event, kinds: this.#untold(event, kinds) }));
    for (const target of this.#targets()) {
      // A row that counts as several kinds is told once.
      const wanted = rows.flatMap(({ event, kinds }): Notice[] => {
        const kind = kinds.find((each) => target.on.includes(each));
        return kind ? [notificationOf(event, kind, requester)] : [];
      });
      try {
        for (const [kind, batch] of Map.groupBy(wanted, ({ event }) => event)) {
          new NotifyQueue(logPath, target).add(kind, batch);
        }
      } catch (error) {
        warn(`Cannot queue a notification for ${targetName(target)}: ${systemCause(error)}`);
      }
    }
  }

  #untold({ execution: { executionId }, step }: Event, kinds: readonly NotifyKind[]): readonly NotifyKind[] {
    if (!kinds.includes("secret") || step.phase === "verify") return kinds;
    if (this.#secretsTold.has(executionId)) return kinds.filter((kind) => kind !== "secret");
    this.#secretsTold.set(executionId, true);
    return kinds;
  }

  /** Entries with the same destination and link share a queue, so they count as one. */
  #targets(): NotifySettings[] {
    const merged = new Map<string, NotifySettings>();
    for (const target of this.#settings.targets()) {
      const key = queueKey(target);
      merged.set(key, { ...target, on: [...merged.get(key)?.on ?? [], ...target.on] });
    }
    return [...merged.values()];
  }

  readonly #watchSoon = (): void => {
    this.#watching = this.#watching.then(() => this.#watch());
  };

  async #watch(): Promise<void> {
    let waiting = false;
    for (const target of this.#targets()) {
      try {
        if (await this.#watchQueue(target)) waiting = true;
      } catch (error) {
        this.#report(target, systemCause(error));
      }
    }
    clearTimeout(this.#watchTimer);
    this.#watchTimer = waiting && !this.#closed ? setTimeout(this.#watchSoon, WATCH_MS).unref() : undefined;
  }

  /** Gives whether notifications wait. */
  async #watchQueue(target: NotifySettings): Promise<boolean> {
    const queue = new NotifyQueue(this.#settings.logPath, target), key = queueKey(target);
    if (queue.batches().length === 0) {
      this.#reported.delete(key);
      return false;
    }
    const { failure } = queue.state();
    if (failure !== undefined) this.#report(target, failure);
    // A sender takes a moment to get its lock, and a flood must not start one for each flush. One that is just ending
    // misses later files: the next look finds those, but at the exit there is no next look.
    const started = this.#started.get(key), flushes = this.#flushes;
    if (started?.sender.ended === false && (!this.#closed || started.flushes === flushes)) return true;
    const lock = await queue.openLock();
    let idle: boolean;
    try {
      idle = lock.tryAcquire();
    } finally {
      lock.close();
    }
    if (idle) this.#started.set(key, { sender: await this.#settings.startSender(target), flushes });
    return true;
  }

  #report(target: NotifySettings, cause: string): void {
    if (this.#reported.get(queueKey(target)) === cause) return;
    this.#reported.set(queueKey(target), cause);
    this.#settings.warn(`Cannot notify ${targetName(target)}: ${cause}; the notification waits, and is tried again`);
  }
}
