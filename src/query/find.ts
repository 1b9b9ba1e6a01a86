import { textMember } from "../std/json.ts";
import { LineSplitter } from "../std/lines.ts";
import { decodeLossy } from "../std/text.ts";
import { MAX_LINE } from "../log/line.ts";
import { type LogSource, MissingSegment } from "../log/source.ts";
import { executionOf, type Row } from "./call.ts";
import { ChainCheck, type Keys } from "./chain_check.ts";
import { entryOf, lineAfter, lineBefore, type LogLine, readLine } from "./lines.ts";

/** A search for a prefix ends once this many ids have it. */
export const MAX_CANDIDATES = 10;

/** A call or an event, one of whose ids starts with the prefix. */
export interface Candidate {
  readonly source: LogSource;
  readonly executionId: string;
  /** The id that has the prefix: the execution's, or a row's. */
  readonly id: string;
  /** The lines of the execution that were seen so far. They are all of them if `id` is the execution's. */
  readonly lines: LogLine[];
}

interface IdSearch {
  readonly candidates: readonly Candidate[];
  /** The segments that could not be searched. */
  readonly missing: readonly string[];
}

/** Searches whole logs, since only that shows a prefix to be unique. Only the lines that hold it are parsed. */
export async function findByPrefix(sources: readonly LogSource[], prefix: string): Promise<IdSearch> {
  const candidates: Candidate[] = [], missing: string[] = [];
  for (const source of sources) {
    for await (const line of linesHolding(source, `"${prefix}`, missing)) {
      const entry = entryOf(line);
      if (!entry) continue;
      const executionId = executionOf(entry);
      const id = [executionId, textMember(entry.row, "auditId")].find((id) => id?.startsWith(prefix));
      if (id === undefined) continue;
      const known = candidates.find((other) => other.source === source && other.executionId === executionId);
      if (known) known.lines.push(line);
      else if (candidates.push({ source, executionId, id, lines: [line] }) === MAX_CANDIDATES) {
        return { candidates, missing };
      }
    }
  }
  return { candidates, missing };
}

interface CheckedRows {
  readonly rows: readonly Row[];
  /** It holds the first fault, and knows whether signatures were checked. */
  readonly check: ChainCheck;
}

/** All rows of a candidate. Each is checked with the line before and the line after it, so that a removed row shows. */
export async function checkedRows({ source, executionId, id, lines }: Candidate, keys: Keys): Promise<CheckedRows> {
  const check = await ChainCheck.open(source, keys, true);
  const rows: Row[] = [];
  for await (const line of id === executionId ? lines : linesHolding(source, `"${executionId}"`, [])) {
    const entry = entryOf(line);
    if (!entry || executionOf(entry) !== executionId) continue;
    check.resumeAfter(await lineBefore(source, line.start));
    rows.push({ entry, start: line.start, end: line.end, signed: await check.forward(line) });
    const next = await lineAfter(source, line.end);
    if (next) check.checkLink(next);
  }
  return { rows, check };
}

async function* linesHolding(source: LogSource, text: string, missing: string[]): AsyncGenerator<LogLine> {
  const found: LogLine[] = [];
  const size = await source.size();
  let position = 0;
  const splitter = new LineSplitter(MAX_LINE, {
    line(bytes): void {
      const start = position;
      position += bytes.length;
      if (decodeLossy(bytes).includes(text)) {
        found.push({ start, end: Math.min(position, size), content: readLine(bytes) });
      }
    },
    overflow: (piece) => void (position += piece.length),
  });
  while (true) {
    try {
      for await (const chunk of source.stream(position, size)) {
        splitter.push(chunk);
        yield* found.splice(0);
      }
      splitter.end();
      return yield* found;
    } catch (error) {
      if (!(error instanceof MissingSegment)) throw error;
      missing.push(error.segment);
      position = error.end;
    }
  }
}
