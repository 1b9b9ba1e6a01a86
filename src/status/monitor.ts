import { within } from "../std/async.ts";
import { causeOf } from "../std/text.ts";
import { Filter, type FilterValues } from "../query/filter.ts";
import type { Chain } from "./chain.ts";
import { Labels } from "./labels.ts";
import type { OpenRequest, StatusSettings } from "./settings.ts";
import { type Page, search } from "./search.ts";
import { type Totals, totalsOf } from "./totals.ts";
import { type Bar, barsOf, type Range } from "./timeline.ts";
import { Watch } from "./log_watcher.ts";

const STORE_PATIENCE_MS = 3000;

/** How things stand at one moment. */
export interface Snapshot extends Totals {
  readonly now: number;
  readonly uptimeSeconds: number;
  readonly chains: readonly Chain[];
  /** Whether the counts cover all of every log. */
  readonly complete: boolean;
  readonly writeFailure: string | undefined;
  /** The requests that wait for a person, or why they cannot be listed. */
  readonly requests: readonly OpenRequest[] | string;
}

/** All that the routes and the page know. */
export class Monitor {
  readonly settings: StatusSettings;
  readonly #watches: readonly Watch[];
  readonly #started = performance.now();
  #listing: Promise<readonly OpenRequest[]> | undefined;

  private constructor(settings: StatusSettings, scope: Filter) {
    const labels = new Labels();
    this.settings = settings;
    this.#watches = settings.sources.map((source) => new Watch(source, settings, scope, labels));
  }

  static async open(settings: StatusSettings): Promise<Monitor> {
    return new Monitor(settings, await Filter.of({ server: settings.proxy?.server }, undefined, settings.keys.hashing));
  }

  /** Verifies and counts until `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#watches.map((watch) => watch.run(signal)));
  }

  async snapshot(): Promise<Snapshot> {
    const [writeFailure, requests] = await Promise.all([this.settings.writeFailure(), this.requests().catch(causeOf)]);
    return {
      ...totalsOf(this.#watches.map(({ tally }) => tally)),
      now: Date.now(),
      uptimeSeconds: Math.floor((performance.now() - this.#started) / 1000),
      chains: this.#watches.map((watch) => watch.chain()),
      complete: this.#watches.every(({ caughtUp }) => caughtUp),
      writeFailure,
      requests: typeof requests === "string" ? requests : requests.filter(({ state }) => state === "pending"),
    };
  }

  async requests(): Promise<readonly OpenRequest[]> {
    const { proxy } = this.settings;
    // A store that hangs must not take the chain's verdict with it, nor be asked again meanwhile.
    const listing = this.#listing ??= this.settings.openRequests().finally(() => this.#listing = undefined);
    if (!await within(STORE_PATIENCE_MS, listing)) throw new Error("the approval store does not answer");
    return (await listing).filter(({ server }) => !proxy || server === proxy.server);
  }

  bars(range: Range, now: number): Bar[] {
    const timelines = this.#watches.flatMap(({ tally }) => tally.timelines).filter((each) => each.range === range);
    return barsOf(range, timelines, now);
  }

  async calls(values: FilterValues, limit: number, cursor: string | undefined): Promise<Page> {
    const { proxy, salt, keys } = this.settings;
    const server = proxy?.server ?? values.server;
    const filter = await Filter.of({ ...values, server }, salt, keys.hashing);
    if ((values.server ?? server) !== server) return { calls: [], next: null, reached: undefined };
    return await search(this.#watches, keys, filter, limit, cursor);
  }
}
