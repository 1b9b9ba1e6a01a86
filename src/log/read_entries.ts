import { LineSplitter } from "../bytes/lines.ts";
import { formatSize } from "../bytes/units.ts";
import { type Entry, type Fault, isTorn, malformed, MAX_LINE, parseLine } from "./line.ts";

/** One line that is not blank. `torn` is an unfinished last line, as a crash or a write in progress leaves it. */
export interface Numbered {
  readonly line: number;
  readonly content: Entry | Fault | "torn";
}

export const TOO_LONG: Fault = malformed(`the line is longer than ${formatSize(MAX_LINE)}`);

/** Reads a log from its start in constant memory, and gives the lines of each chunk together. */
export async function* readEntries(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Numbered[]> {
  const batch: Numbered[] = [];
  let line = 1;
  let ended = false;
  let skipping = false;
  const splitter = new LineSplitter(MAX_LINE, {
    line(bytes): void {
      const content = ended && isTorn(bytes) ? "torn" : parseLine(bytes);
      if (content) batch.push({ line, content });
      line++;
    },
    overflow(_piece, last): void {
      if (!skipping) batch.push({ line, content: TOO_LONG });
      skipping = !last;
      if (last) line++;
    },
  });
  for await (const chunk of chunks) {
    splitter.push(chunk);
    yield batch.splice(0);
  }
  ended = true;
  splitter.end();
  yield batch;
}
