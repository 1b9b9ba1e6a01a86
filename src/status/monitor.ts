import { Jobs, sleep, within } from "../std/async.ts";
import { causeOf } from "../std/text.ts";
import { Filter } from "../query/filter.ts";
import type { LogSource } from "../log/source.ts";
import { callQuery, type QueryValues } from "./call_query.ts";
import type { Chain } from "./chain.ts";
import { ToolCounts } from "./counts.ts";
import { Labels } from "./labels.ts";
import { LogWatcher, type WatcherContext } from "./log_watcher.ts";
import { Scheduler } from "./scheduler.ts";
import { type CallPage, search } from "./search.ts";
import type { ListedMachine, ListedRequest, StatusSettings } from "./settings.ts";
import { type Activity, dailyBars, fittingRange, recentActivity, type TimeRange } from "./timeline.ts";
import { type Totals, totalsOf } from "./totals.ts";

const STORE_TIMEOUT_MS = 3000;
const FLEET_POLL_MS = 1000;

/** The counts, chain states and open requests at one moment. */
export interface StatusSnapshot extends Totals {
  readonly now: number;
  readonly uptimeSeconds: number;
  readonly chains: readonly Chain[];
  /** Whether the counts cover all of every log. */
  readonly complete: boolean;
  readonly writeFailure: string | undefined;
  /** The requests that wait for a person, or why they cannot be listed. */
  readonly requests: readonly ListedRequest[] | string;
  /** A store's machines, or why they cannot be listed. Undefined without a store. */
  readonly machines: readonly ListedMachine[] | string | undefined;
}

/** Watches the logs, and answers the queries of the routes and the page. */
export class Monitor {
  readonly settings: StatusSettings;
  /** Tells this run from an earlier one, whose cursors may count the logs in another order. */
  readonly runId: string = crypto.randomUUID();
  /** By name. A log is never removed, so its place in this order identifies it in a cursor. */
  readonly #watchers = new Map<string, LogWatcher>();
  readonly #context: WatcherContext;
  readonly #started = performance.now();
  #listing: Promise<readonly ListedRequest[]> | undefined;
  #machines: StatusSnapshot["machines"];

  private constructor(settings: StatusSettings, filter: Filter) {
    const logCount = (): number => this.#watchers.size;
    this.settings = settings;
    this.#context = { settings, filter, labels: new Labels(), scheduler: new Scheduler(), logCount };
    for (const source of settings.sources) this.#watcherOf(source, undefined);
  }

  static async open(settings: StatusSettings): Promise<Monitor> {
    const scope = await Filter.of({ server: settings.proxy?.server }, undefined, settings.keys.hashing);
    const monitor = new Monitor(settings, scope);
    await monitor.#readFleet();
    return monitor;
  }

  get logs(): readonly LogWatcher[] {
    return [...this.#watchers.values()];
  }

  /** Verifies and counts until `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const jobs = new Jobs();
    let running = 0;
    do {
      for (const watcher of this.logs.slice(running)) jobs.add(watcher.run(signal));
      running = this.#watchers.size;
      if (!this.settings.fleet) break;
      await sleep(FLEET_POLL_MS, signal);
      if (!signal.aborted) await this.#readFleet().catch((error) => this.#loseFleet(error));
    } while (!signal.aborted);
    await jobs.finished();
  }

  async snapshot(): Promise<StatusSnapshot> {
    const [writeFailure, requests] = await Promise.all([this.settings.writeFailure(), this.requests().catch(causeOf)]);
    return {
      ...totalsOf(this.logs.map(({ totals }) => totals)),
      now: Date.now(),
      uptimeSeconds: Math.floor((performance.now() - this.#started) / 1000),
      chains: this.chains(),
      complete: this.logs.every(({ caughtUp }) => caughtUp),
      writeFailure,
      requests: typeof requests === "string" ? requests : requests.filter(({ state }) => state === "pending"),
      machines: this.#machines,
    };
  }

  chains(): Chain[] {
    return this.logs.map((watcher) => watcher.chain());
  }

  async requests(): Promise<readonly ListedRequest[]> {
    const { proxy } = this.settings;
    // A store that hangs must not hold up the chains' states, nor get a second query meanwhile.
    const listing = this.#listing ??= this.settings.openRequests().finally(() => this.#listing = undefined);
    if (!await within(STORE_TIMEOUT_MS, listing)) throw new Error("the approval store does not answer");
    return (await listing).filter(({ server }) => !proxy || server === proxy.server);
  }

  /** The calls of the chosen range, or of the one that shows them best. */
  activity(chosen: TimeRange | undefined, now: number): Activity {
    const totals = this.logs.map(({ totals }) => totals);
    const timelines = totals.map(({ timeline }) => timeline);
    const range = chosen ?? fittingRange(timelines, now);
    if (range !== "all") return recentActivity(range, timelines, this.#context.labels, now);
    return { range, bars: dailyBars(timelines, now), tools: ToolCounts.sum(totals.map(({ calls }) => calls)) };
  }

  async calls(values: QueryValues, limit: number, cursor: string | undefined): Promise<CallPage> {
    const { scheduler } = this.#context;
    const query = await callQuery(values, this.settings);
    return await scheduler.search(() => search(this.logs, this.settings.keys, scheduler, { query, limit, cursor }));
  }

  #watcherOf(source: LogSource, machine: string | undefined): LogWatcher {
    const watcher = this.#watchers.get(source.name) ?? new LogWatcher(source, machine, this.#context);
    this.#watchers.set(source.name, watcher);
    return watcher;
  }

  async #readFleet(): Promise<void> {
    const fleet = await this.settings.fleet?.();
    this.#machines = fleet?.machines;
    for (const { source, machine, revision } of fleet?.logs ?? []) this.#watcherOf(source, machine).revision = revision;
  }

  #loseFleet(error: unknown): void {
    this.#machines = causeOf(error);
    for (const watcher of this.logs) watcher.revision = undefined;
  }
}
