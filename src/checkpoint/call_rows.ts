import { type Entry, isFault, MAX_LINE, parseLine } from "../log/line.ts";
import { TOO_LONG } from "../log/read_entries.ts";
import { signedValues } from "../log/signed_values.ts";
import type { LogSource, MissingSegment } from "../log/source.ts";
import { type Json, member, textMember } from "../std/json.ts";
import { LineSplitter } from "../std/lines.ts";
import { decodeLossy } from "../std/text.ts";
import { leafOf } from "./merkle.ts";

/** The ids that link a row to the other rows of its call. One is held for each repeat of a call, so it stays small. */
interface LinkedRow {
  /** The row's index among those that were read, from 0. */
  readonly at: number;
  /** The row's `auditId` and `executionId`. */
  readonly ids: readonly string[];
  /** The row before it, the row that opened its request for approval, and the execution that it continues. */
  readonly references: readonly string[];
  /** The grant that the row uses. */
  readonly grant?: string;
}

interface NamedRow extends LinkedRow {
  readonly entry: Entry;
}

interface CallRows {
  /** The row that the id names. For an execution's id, its first row. */
  readonly named: NamedRow;
  /** In the log's order. */
  readonly rows: readonly LinkedRow[];
  /** The last missing segment. Only the rows after it were read. */
  readonly gap: MissingSegment | undefined;
}

/** How many of the ids that share a prefix an error lists. */
const LISTED_IDS = 3;

/**
 * The rows of the call that has an `auditId` or `executionId` which starts with `prefix`: its request for approval with
 * each retry, and the rounds that continue it. Throws unless there is exactly one such call. Nothing is verified.
 */
export async function findCallRows(source: LogSource, prefix: string): Promise<CallRows> {
  const gap = (await source.missing()).at(-1), start = gap?.end ?? 0;
  const named = await findNamedRow(source, start, prefix);
  if (!named) throw new Error(gap ? `${gap.message}, and no later row has that id` : "no row has that id");
  const key = textMember(named.entry.row, "idempotencyKey");
  const sameArguments: LinkedRow[] = [];
  if (key) {
    await eachRowWith(source, start, key, (entry, at) => {
      if (entry.row.idempotencyKey === key) sameArguments.push(linkedRow(entry, at));
    });
  }
  return { named, rows: rowsOfCall(named, sameArguments).sort((one, other) => one.at - other.at), gap };
}

/** The rows that opened and signed the grants under which a call ran. They hold no arguments of any other call. */
export async function findGrantRows(source: LogSource, { rows, gap }: CallRows): Promise<LinkedRow[]> {
  const found: LinkedRow[] = [], own = new Set(rows.map(({ at }) => at));
  for (const grant of new Set(rows.flatMap((row) => row.grant ?? []))) {
    await eachRowWith(source, gap?.end ?? 0, grant, (entry, at) => {
      const { auditId, priorAuditId, actor, outcome } = entry.row;
      const isVote = priorAuditId === grant && member(actor, "kind") === "human" && outcome === "success";
      if (!own.has(at) && (auditId === grant || isVote)) found.push(linkedRow(entry, at));
    });
  }
  return found;
}

/** Reads a call's rows whole. */
export async function readCallEntries(source: LogSource, { rows, gap }: CallRows): Promise<Entry[]> {
  const wanted = new Set(rows.map(({ at }) => at)), leaves: Uint8Array[] = [];
  await eachLeaf(source, gap?.end ?? 0, (leaf, at) => void (wanted.has(at) && leaves.push(new Uint8Array(leaf))));
  return entriesOf(leaves);
}

export function entriesOf(leaves: readonly Uint8Array[]): Entry[] {
  return leaves.map(parseLine).filter((entry): entry is Entry => entry !== undefined && !isFault(entry));
}

/** A whole id wins over longer ones that start with it. */
async function findNamedRow(source: LogSource, start: number, prefix: string): Promise<NamedRow | undefined> {
  const byExecution = new Map<Json | undefined, NamedRow>();
  let exact: NamedRow | undefined;
  await eachRowWith(source, start, prefix, (entry, at) => {
    const { auditId, executionId } = entry.row, ids = texts(auditId, executionId);
    if (ids.includes(prefix)) exact ??= { ...linkedRow(entry, at), entry };
    if (byExecution.size > LISTED_IDS || byExecution.has(executionId)) return;
    if (ids.some((id) => id.startsWith(prefix))) byExecution.set(executionId, { ...linkedRow(entry, at), entry });
  });
  const found = [...byExecution.values()];
  if (exact || found.length < 2) return exact ?? found[0];
  const listed = found.slice(0, LISTED_IDS).map(({ ids }) => ids.find((id) => id.startsWith(prefix)));
  throw new Error(`several calls have an id that starts so, such as ${listed.join(", ")}`);
}

/** Gives each leaf from a position on, unparsed, with its index from there. */
export async function eachLeaf(
  source: LogSource,
  start: number,
  take: (leaf: Uint8Array, at: number) => void,
): Promise<void> {
  let at = 0;
  const splitter = new LineSplitter(MAX_LINE, {
    line(bytes): void {
      const leaf = leafOf(bytes);
      if (leaf[0] === 0x7b || decodeLossy(leaf).trim() !== "") take(leaf, at++);
    },
    overflow(): void {
      throw new Error(TOO_LONG.cause);
    },
  });
  for await (const chunk of source.stream(start)) splitter.push(chunk);
  splitter.end();
}

/** Gives each row whose line holds `text` somewhere. No other line is parsed. */
function eachRowWith(
  source: LogSource,
  start: number,
  text: string,
  take: (entry: Entry, at: number) => void,
): Promise<void> {
  return eachLeaf(source, start, (leaf, at) => {
    const entry = decodeLossy(leaf).includes(text) ? parseLine(leaf) : undefined;
    if (entry && !isFault(entry)) take(entry, at);
  });
}

function texts(...values: (Json | undefined)[]): string[] {
  return values.filter((value) => typeof value === "string");
}

function linkedRow(entry: Entry, at: number): LinkedRow {
  const { row } = entry, facts = signedValues(entry).evidence;
  return {
    at,
    ids: texts(row.auditId, row.executionId),
    grant: textMember(member(facts, "approval"), "grant"),
    references: texts(row.priorAuditId, member(member(facts, "approval"), "nonce"), member(facts, "continues")),
  };
}

/** One call's rows, among all that have its arguments. The same call made again is another call. */
function rowsOfCall(row: LinkedRow, sameArguments: readonly LinkedRow[]): LinkedRow[] {
  const mentions = sameArguments.flatMap((row) => [...row.ids, ...row.references].map((id) => ({ id, row })));
  const byId = Map.groupBy(mentions, ({ id }) => id);
  const call = new Map([[row.at, row]]);
  for (const { ids, references } of call.values()) {
    for (const id of [...ids, ...references]) {
      for (const { row } of byId.get(id) ?? []) call.set(row.at, row);
      byId.delete(id);
    }
  }
  return [...call.values()];
}
