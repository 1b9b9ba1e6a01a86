import { sleep } from "../bytes/later.ts";
import { LF } from "../bytes/lines.ts";
import type { ChainKey } from "./chain_key.ts";
import { type Entry, isFault, parseLine } from "./line.ts";
import type { PlacedLine } from "./read_backward.ts";

/** A long walk lets other traffic pass after this many rows. */
const ROWS_PER_TURN = 500;

/**
 * The rows of a log, newest first, each checked and each the one before the last. They end where the log does, or where
 * it no longer verifies: whoever has seen a row has thus seen every row after it. `head` is the signature that the
 * newest row must have, where that is known.
 */
export async function* readHistory(
  lines: AsyncIterable<PlacedLine> | Iterable<PlacedLine>,
  key: ChainKey,
  head?: string,
): AsyncGenerator<Entry> {
  let expected = head;
  let rows = 0;
  for await (const { bytes } of lines) {
    // Without the lock, another proxy may be in the middle of the last line.
    const entry = bytes.at(-1) === LF ? parseLine(bytes) : undefined;
    if (entry === undefined) continue;
    if (isFault(entry) || entry.signature !== (expected ?? entry.signature) || await key.check(entry)) return;
    yield entry;
    expected = entry.prevHash;
    if (++rows % ROWS_PER_TURN === 0) await sleep(0);
  }
}
