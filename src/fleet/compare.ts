import { count } from "../std/text.ts";
import { type LogSource, MissingSegment } from "../log/source.ts";
import { linesOf, readBatches } from "./batches.ts";
import { Alarm, type DigestChain, type LineBatch, type Replica, type ReplicaPosition, START } from "./replica.ts";

export interface LogAndReplica {
  readonly source: LogSource;
  readonly replica: Replica;
  readonly link: DigestChain;
}

export function positionAfter(before: ReplicaPosition, batch: LineBatch, link: DigestChain): ReplicaPosition {
  let { digest } = before;
  for (const line of linesOf(batch)) digest = link(digest, line);
  return { position: batch.start + batch.bytes.length, lines: before.lines + batch.sizes.length, digest };
}

/**
 * Throws an `Alarm` unless the log holds every stored line from `from` up to `copyEnd`, byte for byte and in its place.
 * Segments that either side lacks are passed over. Where all is well, only a few digests cross the network.
 */
export async function compare(pair: LogAndReplica, from: ReplicaPosition, copyEnd: ReplicaPosition): Promise<void> {
  const { source, replica } = pair;
  if (from.position === copyEnd.position) return;
  const absent = [...await replica.gaps(), ...await source.missing()];
  for (let at = from.position; at < copyEnd.position;) {
    const hole = absent.find(({ start, end }) => start <= at && at < end);
    if (hole) {
      at = hole.end;
      continue;
    }
    const end = absent.reduce((least, { start }) => start > at ? Math.min(least, start) : least, copyEnd.position);
    const first = at === from.position ? from : { ...await replica.positionBefore(at), position: at };
    try {
      await compareRange(pair, first, end === copyEnd.position ? copyEnd : await replica.positionBefore(end), copyEnd);
      at = end;
    } catch (error) {
      // The segment was archived during the comparison.
      if (!(error instanceof MissingSegment)) throw error;
      absent.push(error);
    }
  }
  if (await source.size() < copyEnd.position) throw cut(copyEnd);
}

async function compareRange(
  pair: LogAndReplica,
  first: ReplicaPosition,
  last: ReplicaPosition,
  copyEnd: ReplicaPosition,
): Promise<void> {
  const { source, replica, link } = pair;
  /** The position after each batch, for finding the batch with the first difference by bisection. */
  const samples = [first];
  for await (const batch of readBatches(source, first.position, last.position)) {
    samples.push(positionAfter(samples.at(-1) ?? START, batch, link));
  }
  if (samples.at(-1)?.digest === last.digest) return;
  let good = 0;
  for (let bad = samples.length; bad - good > 1;) {
    const middle = (good + bad) >> 1;
    const { position, digest } = samples[middle] ?? START;
    if ((await replica.positionBefore(position)).digest === digest) good = middle;
    else bad = middle;
  }
  const agreed = await lastAgreed(pair, samples[good] ?? first, last.position);
  if (await source.size() <= agreed.position) throw cut(copyEnd, agreed);
  throw new Alarm(`line ${agreed.lines + 1}, at byte ${agreed.position}, is not the line that was stored`);
}

async function lastAgreed(
  { source, replica, link }: LogAndReplica,
  from: ReplicaPosition,
  end: number,
): Promise<ReplicaPosition> {
  let agreed = from;
  let stored: ReplicaPosition[] = [];
  for await (const batch of readBatches(source, from.position, end)) {
    for (const line of linesOf(batch)) {
      if (stored.length === 0) stored = (await replica.positionsFrom(agreed.position)).toReversed();
      const next = stored.pop();
      if (next?.digest !== link(agreed.digest, line)) return agreed;
      agreed = next;
    }
  }
  return agreed;
}

function cut(copyEnd: ReplicaPosition, left?: ReplicaPosition): Alarm {
  return new Alarm(
    `it was cut${left ? ` to ${count(left.lines, "line")}` : ""}, and ${count(copyEnd.lines, "line")} had been stored`,
  );
}
