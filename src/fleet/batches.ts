import { LF } from "../std/lines.ts";
import { concat } from "../std/text.ts";
import { MAX_LINE } from "../log/line.ts";
import type { LogSource } from "../log/source.ts";
import { TOO_LONG } from "../log/read_entries.ts";
import type { LineBatch } from "./replica.ts";

const BATCH_BYTES = 1024 * 1024;

/**
 * The whole lines between two positions, in batches whose bytes the caller may keep. What was read before a failure, or before a
 * missing segment, is given first.
 */
export async function* readBatches(
  source: LogSource,
  start: number,
  end: number,
  batchBytes = BATCH_BYTES,
): AsyncGenerator<LineBatch> {
  let parts: Uint8Array[] = [];
  let sizes: number[] = [];
  /** The bytes in `parts`, and those of them that are in whole lines. */
  let held = 0, whole = 0;
  function take(): LineBatch {
    const all = concat(parts);
    const batch = { start, sizes, bytes: all.subarray(0, whole) };
    [parts, sizes, start, held, whole] = [[all.subarray(whole)], [], start + whole, held - whole, 0];
    return batch;
  }
  try {
    for await (const chunk of source.stream(start, end)) {
      for (let lf = -1; (lf = chunk.indexOf(LF, lf + 1)) >= 0; whole = held + lf + 1) sizes.push(held + lf + 1 - whole);
      parts.push(new Uint8Array(chunk));
      held += chunk.length;
      if (held - whole > MAX_LINE) throw new Error(`Cannot read ${source.name}: ${TOO_LONG.cause}`);
      if (whole >= batchBytes) yield take();
    }
  } catch (error) {
    if (whole > 0) yield take();
    throw error;
  }
  if (whole > 0) yield take();
}

export function* linesOf({ sizes, bytes }: LineBatch): Generator<Uint8Array> {
  let at = 0;
  for (const size of sizes) yield bytes.subarray(at, at += size);
}
