import { LF, LineSplitter } from "../../bytes/lines.ts";
import { type Entry, type Fault, isTorn, MAX_LINE, parseLine } from "../line.ts";
import { type LogSource, MissingSegment } from "../log_source.ts";
import { TOO_LONG } from "../read_entries.ts";

/** A stretch of a log: one line, or a segment that is not there. */
export interface Line {
  readonly start: number;
  readonly end: number;
  /** Undefined for a blank line. */
  readonly content: Entry | Fault | MissingSegment | undefined;
}

/** Few enough lines that a server can answer between two batches, and that they die young. */
const BATCH_BYTES = 64 * 1024;

/** The lines from `start` on. An unfinished last line is left for a later reading. */
export async function* linesForward(source: LogSource, start: number, end?: number): AsyncGenerator<Line[]> {
  const batch: Line[] = [];
  let position = start;
  let skipped = 0;
  let ended = false;
  const add = (length: number, content: Line["content"]): void => {
    batch.push({ start: position, end: position += length, content });
  };
  const splitter = new LineSplitter(MAX_LINE, {
    line(bytes): void {
      if (!ended) add(bytes.length, parseLine(bytes));
      else if (!isTorn(bytes)) add(bytes.length - 1, parseLine(bytes));
    },
    overflow(piece, last): void {
      skipped += piece.length;
      if (!last) return;
      add(ended ? skipped - 1 : skipped, TOO_LONG);
      skipped = 0;
    },
  });
  while (!ended) {
    try {
      for await (const chunk of source.stream(position, end)) {
        for (let at = 0; at < chunk.length; at += BATCH_BYTES) {
          splitter.push(chunk.subarray(at, at + BATCH_BYTES));
          yield batch.splice(0);
        }
      }
      ended = true;
      splitter.end();
    } catch (error) {
      if (!(error instanceof MissingSegment)) throw error;
      splitter.end();
      add(error.end - position, error);
    }
  }
  yield batch;
}

/** The lines before `end`, last first, without an unfinished last one. */
export async function* linesBackward(source: LogSource, end: number): AsyncGenerator<Line[]> {
  while (end > 0) {
    try {
      for await (const batch of source.backward(end)) {
        yield batch.filter(({ bytes }) => bytes.at(-1) === LF || !isTorn(bytes))
          .map(({ start, bytes }) => ({ start, end: start + bytes.length, content: parseLine(bytes) }));
      }
      return;
    } catch (error) {
      if (!(error instanceof MissingSegment)) throw error;
      end = error.start;
      yield [{ start: error.start, end: error.end, content: error }];
    }
  }
}

export function entryOf({ content }: Line): Entry | undefined {
  return content !== undefined && "row" in content ? content : undefined;
}
