import { count } from "../std/text.ts";
import { type Checkpoint, isOtherLog, ProofError, rootMismatch, truncated } from "./checkpoint.ts";
import { parseFrontier } from "./frontier.ts";
import type { LogSource, MissingSegment } from "../log/source.ts";
import { leafOf, MerkleTree, type TreeHash } from "./merkle.ts";

/** The tree of the rows up to the end of a gap, or an empty one. Only a checkpoint further on can show that it is right. */
export async function treeAfter(
  source: LogSource,
  gap: MissingSegment | undefined,
  hash: TreeHash,
): Promise<MerkleTree> {
  if (!gap) return new MerkleTree(hash);
  const frontier = parseFrontier(await source.frontierAt?.(gap.end) ?? "", hash);
  if (frontier?.position === gap.end) return frontier.tree;
  throw new ProofError("no_checkpoint", `${gap.message}, and no row after it has been signed into a checkpoint here`);
}

/** Checks the rows of a log against checkpoints as they stream by. It throws a `ProofError` at the first that fails. */
export class CheckpointCheck {
  readonly #tree: MerkleTree;
  /** The checkpoints not yet reached, largest first. */
  readonly #ahead: Checkpoint[];

  constructor(checkpoints: readonly Checkpoint[], tree: MerkleTree) {
    this.#tree = tree;
    this.#ahead = checkpoints.toSorted((one, other) => other.rows - one.rows);
    const { rows = Infinity } = this.#ahead.at(-1) ?? {};
    if (rows < tree.size) {
      throw new ProofError("no_checkpoint", `the checkpoint of ${count(rows, "row")} ends among the archived rows`);
    }
    this.#compare();
  }

  push(line: Uint8Array): void {
    if (this.#ahead.length === 0) return;
    this.#tree.push(leafOf(line));
    if (this.#tree.size === 1 && this.#ahead.some((checkpoint) => isOtherLog(checkpoint, this.#tree.root()))) {
      throw new ProofError("other_log", "its first row was edited or removed, or the checkpoint is another log's");
    }
    this.#compare();
  }

  /** Call it at the end of the log. It throws if a checkpoint covers more rows. */
  finish(): void {
    const [furthest] = this.#ahead;
    if (furthest) throw truncated(furthest, this.#tree.size);
  }

  #compare(): void {
    for (let next; (next = this.#ahead.at(-1)) && next.rows === this.#tree.size; this.#ahead.pop()) {
      if (next.root !== this.#tree.root()) throw rootMismatch(next);
    }
  }
}
