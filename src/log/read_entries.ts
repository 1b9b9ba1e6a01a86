import { LineSplitter } from "../std/lines.ts";
import { formatSize } from "../std/units.ts";
import { type Entry, isTorn, malformed, MAX_LINE, parseLine, type RowFault } from "./line.ts";

/** One line that is not blank. `torn` is an unfinished last line, as a crash or a write in progress leaves it. */
interface NumberedLine {
  readonly line: number;
  readonly content: Entry | RowFault | "torn";
  /** With its line end, and valid until the next batch. Empty for a line that is too long. */
  readonly bytes: Uint8Array;
  /** The offset of the next line. A missing last line end counts as if it were there. */
  readonly end: number;
}

export const TOO_LONG: RowFault = malformed(`the line is longer than ${formatSize(MAX_LINE)}`);

/** Reads a log from its start in constant memory, and gives the lines of each chunk together. */
export async function* readEntries(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<NumberedLine[]> {
  const batch: NumberedLine[] = [];
  let line = 1;
  let end = 0;
  let ended = false;
  let skipping = false;
  const splitter = new LineSplitter(MAX_LINE, {
    line(bytes): void {
      const content = ended && isTorn(bytes) ? "torn" : parseLine(bytes);
      end += bytes.length;
      if (content) batch.push({ line, content, bytes, end });
      line++;
    },
    overflow(piece, last): void {
      end += piece.length;
      if (!skipping) batch.push({ line, content: TOO_LONG, bytes: new Uint8Array(), end });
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
