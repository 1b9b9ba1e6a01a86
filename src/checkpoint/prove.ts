import type { Entry } from "../log/line.ts";
import type { LogSource } from "../log/source.ts";
import { decode, encode } from "../std/text.ts";
import { eachLeaf, entriesOf, findCallRows, findGrantRows } from "./call_rows.ts";
import { treeAfter } from "./check.ts";
import { parseCheckpoint, ProofError, rootMismatch, truncated } from "./checkpoint.ts";
import type { TreeHash } from "./merkle.ts";
import type { Proof } from "./proof.ts";

export interface MadeProof {
  readonly proof: Proof;
  /** The whole id that the prefix stands for. */
  readonly id: string;
  /** The proved rows that are the call's own. Only their content may be disclosed. */
  readonly ownRows: readonly Entry[];
  /** How many of the call's rows are left out because the checkpoint does not cover them. */
  readonly uncovered: number;
  /** Whether the call began in rows that are no longer there. */
  readonly beganEarlier: boolean;
}

/** Proves the call that an id's prefix names, under the log's latest checkpoint. It reads what follows the last gap. */
export async function proveCall(source: LogSource, prefix: string, hash: TreeHash): Promise<MadeProof> {
  const saved = await source.checkpoint();
  if (saved === undefined) throw new ProofError("no_checkpoint", "the log has no checkpoint");
  const checkpoint = parseCheckpoint(saved, "its checkpoint");
  const found = await findCallRows(source, prefix), { named, rows: call, gap } = found;

  const tree = await treeAfter(source, gap, hash);
  const covered = checkpoint.rows - tree.size;
  if (named.at >= covered) throw new ProofError("no_checkpoint", "no checkpoint covers that row yet");
  const own = new Set(call.map(({ at }) => at));
  const wanted = new Set([...own, ...(await findGrantRows(source, found)).map(({ at }) => at)]);
  const lines: string[] = [], ownLines: string[] = [];
  await eachLeaf(source, gap?.end ?? 0, (leaf, at) => {
    if (tree.size === checkpoint.rows) return;
    if (wanted.has(at)) lines.push(decode(leaf));
    if (own.has(at)) ownLines.push(decode(leaf));
    tree.push(leaf, wanted.has(at));
  });
  if (tree.size < checkpoint.rows) throw truncated(checkpoint, tree.size);
  if (tree.root() !== checkpoint.root) throw rootMismatch(checkpoint);
  const rows = tree.inclusions().map((inclusion, at) => ({ ...inclusion, line: lines[at] ?? "" }));
  const ids = new Set(call.flatMap((row) => row.ids));
  const ownRows = entriesOf(ownLines.map(encode));
  return {
    proof: { checkpoint: saved, rows },
    id: named.ids.find((id) => id.startsWith(prefix)) ?? prefix,
    ownRows,
    uncovered: call.length - ownRows.length,
    beganEarlier: gap !== undefined && call.some(({ references }) => references.some((id) => !ids.has(id))),
  };
}
