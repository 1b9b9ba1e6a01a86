import { within } from "../std/async.ts";
import { causeOf } from "../std/text.ts";
import { Filter, type FilterValues } from "../query/filter.ts";
import type { Chain } from "./chain.ts";
import { Labels } from "./labels.ts";
import type { ListedRequest, StatusSettings } from "./settings.ts";
import { type CallPage, search } from "./search.ts";
import { type Totals, totalsOf } from "./totals.ts";
import { type Bar, barsOf, type TimeRange } from "./timeline.ts";
import { LogWatcher } from "./log_watcher.ts";

const STORE_TIMEOUT_MS = 3000;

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
}

/** Watches the logs, and answers the queries of the routes and the page. */
export class Monitor {
  readonly settings: StatusSettings;
  readonly #watchers: readonly LogWatcher[];
  readonly #started = performance.now();
  #listing: Promise<readonly ListedRequest[]> | undefined;

  private constructor(settings: StatusSettings, scope: Filter) {
    const labels = new Labels();
    this.settings = settings;
    this.#watchers = settings.sources.map((source) => new LogWatcher(source, settings, scope, labels));
  }

  static async open(settings: StatusSettings): Promise<Monitor> {
    return new Monitor(settings, await Filter.of({ server: settings.proxy?.server }, undefined, settings.keys.hashing));
  }

  /** Verifies and counts until `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#watchers.map((watcher) => watcher.run(signal)));
  }

  async snapshot(): Promise<StatusSnapshot> {
    const [writeFailure, requests] = await Promise.all([this.settings.writeFailure(), this.requests().catch(causeOf)]);
    return {
      ...totalsOf(this.#watchers.map(({ totals }) => totals)),
      now: Date.now(),
      uptimeSeconds: Math.floor((performance.now() - this.#started) / 1000),
      chains: this.#watchers.map((watcher) => watcher.chain()),
      complete: this.#watchers.every(({ caughtUp }) => caughtUp),
      writeFailure,
      requests: typeof requests === "string" ? requests : requests.filter(({ state }) => state === "pending"),
    };
  }

  async requests(): Promise<readonly ListedRequest[]> {
    const { proxy } = this.settings;
    // A store that hangs must not hold up the chains' states, nor get a second query meanwhile.
    const listing = this.#listing ??= this.settings.openRequests().finally(() => this.#listing = undefined);
    if (!await within(STORE_TIMEOUT_MS, listing)) throw new Error("the approval store does not answer");
    return (await listing).filter(({ server }) => !proxy || server === proxy.server);
  }

  bars(range: TimeRange, now: number): Bar[] {
    const timelines = this.#watchers.flatMap(({ totals }) => totals.timelines).filter((each) => each.range === range);
    return barsOf(range, timelines, now);
  }

  async calls(values: FilterValues, limit: number, cursor: string | undefined): Promise<CallPage> {
    const { proxy, salt, keys } = this.settings;
    const server = proxy?.server ?? values.server;
    const filter = await Filter.of({ ...values, server }, salt, keys.hashing);
    if ((values.server ?? server) !== server) return { calls: [], next: null, reached: undefined };
    return await search(this.#watchers, keys, filter, limit, cursor);
  }
}
