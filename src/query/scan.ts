import type { LogSource } from "../log/source.ts";
import { type Call, isFinal, isOpen } from "./call.ts";
import type { ChainCheck } from "./chain_check.ts";
import type { Filter } from "./filter.ts";
import { Follower, MAX_OPEN } from "./follower.ts";

/** Where a reading stopped, and the calls that were still open there. */
export interface Stop {
  readonly position: number;
  readonly open: readonly Call[];
}

/**
 * Every wanted call of a log, in the order in which they began. A call that has no outcome yet after `MAX_OPEN` later
 * ones is set aside, and is given when it closes.
 */
export async function* scanCalls(source: LogSource, check: ChainCheck, filter: Filter): AsyncGenerator<Call[], Stop> {
  const queue: Call[] = [];
  const aside = new Set<Call>();
  const givenUp = new WeakSet<Call>();
  const ready: Call[] = [];
  const follower = new Follower(source, 0, check, filter, {
    begun: (call) => void (filter.concerns(call) && queue.push(call)),
    closed(call): void {
      if (aside.delete(call)) ready.push(call);
      else if (isOpen(call) && filter.concerns(call)) givenUp.add(call);
    },
  });
  for await (const _ of follower.advance()) {
    let taken = 0;
    for (const call of queue) {
      if (!isOpen(call) || givenUp.delete(call)) ready.push(call);
      else if (queue.length - taken <= MAX_OPEN) break;
      else if (isFinal(call)) ready.push(call);
      else aside.add(call);
      taken++;
    }
    queue.splice(0, taken);
    const wanted = ready.splice(0).filter((call) => filter.matches(call));
    if (wanted.length > 0) yield wanted;
  }
  yield [...aside, ...queue].filter((call) => filter.matches(call));
  return { position: follower.position, open: follower.open() };
}

/** Merges runs of calls that are each in the order of time. */
export async function* mergeByTime(runs: readonly AsyncIterator<Call[], unknown>[]): AsyncGenerator<Call[]> {
  let lanes = runs.map((run) => ({ run, calls: [] as Call[], next: 0, done: false }));
  while (true) {
    for (const lane of lanes) {
      while (!lane.done && lane.next === lane.calls.length) {
        const step = await lane.run.next();
        if (step.done) lane.done = true;
        else [lane.calls, lane.next] = [step.value, 0];
      }
    }
    lanes = lanes.filter((lane) => !lane.done);
    if (lanes.length === 0) return;
    const time = (lane: typeof lanes[number]): number => lane.calls[lane.next]?.at ?? Infinity;
    const merged: Call[] = [];
    for (let drained = false; !drained;) {
      const first = lanes.reduce((a, b) => time(b) < time(a) ? b : a);
      merged.push(...first.calls.slice(first.next, ++first.next));
      drained = first.next === first.calls.length;
    }
    yield merged;
  }
}
