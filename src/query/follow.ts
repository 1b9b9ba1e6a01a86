import { sleep } from "../std/async.ts";
import { type Call, outcomeOf, type Row } from "./call.ts";
import { ChainCheck, type Keys } from "./chain_check.ts";
import { Filter } from "./filter.ts";
import { Follower } from "./follower.ts";
import { callBefore } from "./latest.ts";
import type { ReadEnd } from "./scan.ts";
import { sizeOrAbsent } from "./log_size.ts";
import { deciders } from "./format.ts";
import type { LogSource } from "../log/source.ts";
import { Failure } from "../std/errors.ts";

const POLL_MS = 200;
/** A call that runs for longer is shown as `unknown`, and again when it ends. */
const PATIENCE_MS = 2000;

/** A log that was read up to some place. */
export interface Followed {
  readonly source: LogSource;
  readonly check: ChainCheck;
  stop: ReadEnd;
}

/** New calls, and calls whose outcome has changed, without end. It also gives an empty list after each look. */
export async function* followCalls(logs: readonly Followed[], filter: Filter, keys: Keys): AsyncGenerator<Call[]> {
  /** When each is to be shown at the latest. */
  const due = new Map<Call, number>();
  const shownAs = new WeakMap<Call, string>();
  const state = (call: Call): string => `${outcomeOf(call)} ${call.status} ${deciders(call)}`;
  const note = (call: Call): void => void due.set(call, due.get(call) ?? performance.now() + PATIENCE_MS);
  const anyCall = await Filter.of({}, undefined, keys.hashing);
  const followers = logs.map(({ source, check, stop }) => {
    const recall = async (row: Row): Promise<Call | undefined> =>
      await callBefore(source, await ChainCheck.open(source, keys), anyCall, row);
    const follower = new Follower(source, stop.position, check, filter, { begun: note, changed: note, recall });
    for (const call of stop.open) {
      shownAs.set(call, state(call));
      follower.hold(call);
    }
    return { source, follower };
  });
  function takeDue(): Call[] {
    const now = performance.now();
    const ready = [...due].filter(([call, time]) => call.ended || outcomeOf(call) !== "unknown" || time <= now).map((
      [call],
    ) => call);
    const fresh = ready.filter((call) => shownAs.get(call) !== state(call) && filter.matches(call));
    for (const call of ready) {
      due.delete(call);
      shownAs.set(call, state(call));
    }
    return fresh.sort((a, b) => a.at - b.at);
  }
  while (true) {
    for (const { source, follower } of followers) {
      const size = await sizeOrAbsent(source) ?? 0;
      if (size < follower.position) throw new Failure(`Cannot follow ${source.name}: it was cut or removed`);
      if (size === follower.position) continue;
      for await (const _ of follower.advance()) if (due.size > 1000) yield takeDue();
    }
    yield takeDue();
    await sleep(POLL_MS);
  }
}
