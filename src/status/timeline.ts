import type { Outcome } from "../query/call.ts";
import { ToolCounts } from "./counts.ts";
import type { Label } from "./labels.ts";

const MINUTE = 60_000, HOUR = 60 * MINUTE;
const DAY: number = 24 * HOUR;

const RANGES = {
  "1h": { step: MINUTE, bars: 60 },
  "24h": { step: HOUR / 2, bars: 48 },
  "7d": { step: 3 * HOUR, bars: 56 },
  all: { step: DAY, bars: 3660 },
} as const;
export type TimeRange = keyof typeof RANGES;
export const RANGE_NAMES = Object.keys(RANGES) as readonly TimeRange[];

const MIN_DAYS = 30, MAX_BARS = 60;
/** Steps are counted on the local clock, so that a day's bar starts at midnight. */
const ZONE = -new Date().getTimezoneOffset() * MINUTE;

function stepOf(time: number, step: number): number {
  return Math.floor((time + ZONE) / step);
}

/** Calls in the steps of one range, which ends now. */
export class Timeline {
  readonly range: TimeRange;
  readonly steps = new Map<number, ToolCounts>();

  constructor(range: TimeRange) {
    this.range = range;
  }

  add(at: number, now: number, label: Label, outcome: Outcome, amount: number): void {
    const { step, bars } = RANGES[this.range];
    const index = stepOf(at, step), last = stepOf(now, step);
    // Another host's clock may run ahead of ours.
    if (index <= last - bars || index > last + bars) return;
    let counts = this.steps.get(index);
    if (!counts) {
      for (const old of this.steps.keys()) if (old <= last - bars) this.steps.delete(old);
      this.steps.set(index, counts = new ToolCounts());
    }
    counts.add(label, outcome, amount);
  }
}

export interface Bar {
  readonly start: number;
  readonly end: number;
  readonly counts: ToolCounts;
}

/** The bars of a chart, oldest first, from the timelines of one range. */
export function barsOf(range: TimeRange, timelines: readonly Timeline[], now: number): Bar[] {
  const { step, bars } = RANGES[range];
  const last = stepOf(now, step);
  let span: number = range === "all" ? MIN_DAYS : bars;
  if (range === "all") {
    for (const { steps } of timelines) for (const index of steps.keys()) span = Math.max(span, last - index + 1);
  }
  const width = Math.ceil(span / MAX_BARS), length = Math.ceil(span / width);
  const first = last + 1 - width * length;
  const timeOf = (bar: number): number => (first + bar * width) * step - ZONE;
  const all = Array.from({ length }, (_, at) => ({ start: timeOf(at), end: timeOf(at + 1), counts: new ToolCounts() }));
  for (const { steps } of timelines) {
    for (const [index, counts] of steps) {
      all[Math.floor((Math.min(index, last) - first) / width)]?.counts.addAll(counts);
    }
  }
  return all;
}
