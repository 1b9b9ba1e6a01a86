import { type Json, member, textMember } from "../std/json.ts";
import { LineSplitter } from "../std/lines.ts";
import { decode, decodeLossy } from "../std/text.ts";
import { signedValues } from "../log/signed_values.ts";
import { parseCheckpoint, ProofError, rootMismatch, truncated } from "./checkpoint.ts";
import { treeAfter } from "./check.ts";
import { type Entry, isFault, MAX_LINE, parseLine } from "../log/line.ts";
import type { LogSource } from "../log/source.ts";
import { leafOf, type TreeHash } from "./merkle.ts";
import type { Proof } from "./proof.ts";
import { TOO_LONG } from "../log/read_entries.ts";

/** The ids that link a row to the other rows of its call. */
interface Links {
  /** The row's index among those that were read, from 0. */
  readonly at: number;
  /** The row's `auditId` and `executionId`. */
  readonly ids: readonly string[];
  /** The row before it, the row that opened its request for approval, and the execution that it continues. */
  readonly references: readonly string[];
  readonly idempotencyKey: string | undefined;
}

function linksOf(entry: Entry, at: number): Links {
  const { row } = entry, facts = signedValues(entry).evidence;
  const texts = (...values: (Json | undefined)[]): string[] => values.filter((value) => typeof value === "string");
  return {
    at,
    ids: texts(row.auditId, row.executionId),
    references: texts(row.priorAuditId, member(member(facts, "approval"), "nonce"), member(facts, "continues")),
    idempotencyKey: textMember(row, "idempotencyKey"),
  };
}

/** Gives each leaf from a position on, unparsed. */
async function eachLeaf(source: LogSource, start: number, take: (leaf: Uint8Array, at: number) => void): Promise<void> {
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

/** The rows in which a key has this value. Only lines that hold the value somewhere are parsed. */
async function findRows(
  source: LogSource,
  start: number,
  key: "auditId" | "idempotencyKey",
  value: string,
): Promise<Links[]> {
  const found: Links[] = [];
  await eachLeaf(source, start, (leaf, at) => {
    const entry = decodeLossy(leaf).includes(value) ? parseLine(leaf) : undefined;
    if (entry && !isFault(entry) && entry.row[key] === value) found.push(linksOf(entry, at));
  });
  return found;
}

/** One call's rows, among all that have its arguments. The same call made again is another call. */
function rowsOfCall(row: Links, sameArguments: readonly Links[]): Links[] {
  const mentions = sameArguments.flatMap((links) => [...links.ids, ...links.references].map((id) => ({ id, links })));
  const byId = Map.groupBy(mentions, ({ id }) => id);
  const call = new Map([[row.at, row]]);
  for (const { ids, references } of call.values()) {
    for (const id of [...ids, ...references]) {
      for (const { links } of byId.get(id) ?? []) call.set(links.at, links);
      byId.delete(id);
    }
  }
  return [...call.values()];
}

export interface MadeProof {
  readonly proof: Proof;
  /** How many of the call's rows are left out because the checkpoint does not cover them. */
  readonly uncovered: number;
  /** Whether the call began in rows that are no longer there. */
  readonly beganEarlier: boolean;
}

/** Proves the call that a row belongs to, under the log's latest checkpoint. It reads what follows the last gap. */
export async function proveCall(source: LogSource, auditId: string, hash: TreeHash): Promise<MadeProof> {
  const saved = await source.checkpoint();
  if (saved === undefined) throw new ProofError("no_checkpoint", "the log has no checkpoint");
  const checkpoint = parseCheckpoint(saved, "its checkpoint");
  const gap = (await source.missing()).at(-1);
  const start = gap?.end ?? 0;
  const [row] = await findRows(source, start, "auditId", auditId);
  if (!row) throw new Error(gap ? `${gap.message}, and no later row has that id` : "no row has that id");
  const sameArguments = row.idempotencyKey ? await findRows(source, start, "idempotencyKey", row.idempotencyKey) : [];
  const call = rowsOfCall(row, sameArguments);

  const tree = await treeAfter(source, gap, hash);
  if (tree.size + row.at >= checkpoint.rows) throw new ProofError("no_checkpoint", "no checkpoint covers that row yet");
  const wanted = new Set(call.map(({ at }) => at));
  const lines: string[] = [];
  await eachLeaf(source, start, (leaf, at) => {
    if (tree.size === checkpoint.rows) return;
    if (wanted.has(at)) lines.push(decode(leaf));
    tree.push(leaf, wanted.has(at));
  });
  if (tree.size < checkpoint.rows) throw truncated(checkpoint, tree.size);
  if (tree.root() !== checkpoint.root) throw rootMismatch(checkpoint);
  const rows = tree.inclusions().map((inclusion, at) => ({ ...inclusion, line: lines[at] ?? "" }));
  const ids = new Set(call.flatMap((links) => links.ids));
  return {
    proof: { checkpoint: saved, rows },
    uncovered: call.length - rows.length,
    beganEarlier: gap !== undefined && call.some(({ references }) => references.some((id) => !ids.has(id))),
  };
}
