import { count } from "../std/text.ts";
import { type LogSource, MissingSegment } from "../log/source.ts";
import { linesOf, readBatches } from "./batches.ts";
import { Alarm, type Batch, type Link, type Mark, type Replica, START } from "./replica.ts";

/** A log and its copy. */
export interface Pair {
  readonly source: LogSource;
  readonly witness: Replica;
  readonly link: Link;
}

export function markAfter(before: Mark, batch: Batch, link: Link): Mark {
  let { digest } = before;
  for (const line of linesOf(batch)) digest = link(digest, line);
  return { position: batch.start + batch.bytes.length, lines: before.lines + batch.sizes.length, digest };
}

/**
 * Throws an `Alarm` unless the log holds every stored line from `from` up to `tip`, byte for byte and in its place.
 * Segments that either side lacks are passed over. Where all is well, only a few digests cross the network.
 */
export async function compare(pair: Pair, from: Mark, tip: Mark): Promise<void> {
  const { source, witness } = pair;
  if (from.position === tip.position) return;
  const absent = [...await witness.gaps(), ...await source.missing()];
  for (let at = from.position; at < tip.position;) {
    const hole = absent.find(({ start, end }) => start <= at && at < end);
    if (hole) {
      at = hole.end;
      continue;
    }
    const end = absent.reduce((least, { start }) => start > at ? Math.min(least, start) : least, tip.position);
    const first = at === from.position ? from : { ...await witness.markBefore(at), position: at };
    try {
      await compareStretch(pair, first, end === tip.position ? tip : await witness.markBefore(end), tip);
      at = end;
    } catch (error) {
      // It was archived while we read.
      if (!(error instanceof MissingSegment)) throw error;
      absent.push(error);
    }
  }
  if (await source.size() < tip.position) throw cut(tip);
}

async function compareStretch(pair: Pair, first: Mark, last: Mark, tip: Mark): Promise<void> {
  const { source, witness, link } = pair;
  /** Enough of the way to come near the first difference by bisection. */
  const trail = [first];
  for await (const batch of readBatches(source, first.position, last.position)) {
    trail.push(markAfter(trail.at(-1) ?? START, batch, link));
  }
  if (trail.at(-1)?.digest === last.digest) return;
  let good = 0;
  for (let bad = trail.length; bad - good > 1;) {
    const middle = (good + bad) >> 1;
    const { position, digest } = trail[middle] ?? START;
    if ((await witness.markBefore(position)).digest === digest) good = middle;
    else bad = middle;
  }
  const agreed = await lastAgreed(pair, trail[good] ?? first, last.position);
  if (await source.size() <= agreed.position) throw cut(tip, agreed);
  throw new Alarm(`line ${agreed.lines + 1}, at byte ${agreed.position}, is not the line that was stored`);
}

async function lastAgreed({ source, witness, link }: Pair, from: Mark, end: number): Promise<Mark> {
  let agreed = from;
  let stored: Mark[] = [];
  for await (const batch of readBatches(source, from.position, end)) {
    for (const line of linesOf(batch)) {
      if (stored.length === 0) stored = (await witness.marksFrom(agreed.position)).toReversed();
      const next = stored.pop();
      if (next?.digest !== link(agreed.digest, line)) return agreed;
      agreed = next;
    }
  }
  return agreed;
}

function cut(tip: Mark, left?: Mark): Alarm {
  return new Alarm(
    `it was cut${left ? ` to ${count(left.lines, "line")}` : ""}, and ${count(tip.lines, "line")} had been stored`,
  );
}
