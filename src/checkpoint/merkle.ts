import { ByteWriter } from "../std/byte_writer.ts";
import { CR, LF } from "../std/lines.ts";

/** SHA-256, in base64 as in a checkpoint. It runs twice for each row, so it cannot be asynchronous. */
export type TreeHash = (data: Uint8Array) => string;

export const HASH_PATTERN = /^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/;

const LEAF_PREFIX = Uint8Array.of(0);
const NODE_PREFIX = 1;
const leafInput = new ByteWriter();
const nodeInput = new Uint8Array(65).fill(NODE_PREFIX);

/** A line as the tree holds it: without its line end, and without the byte order mark that an editor may add. */
export function leafOf(line: Uint8Array): Uint8Array {
  let end = line.length;
  if (line[end - 1] === LF) end--;
  if (line[end - 1] === CR) end--;
  return line.subarray(line[0] === 0xef && line[1] === 0xbb && line[2] === 0xbf ? 3 : 0, end);
}

function hashLeaf(hash: TreeHash, leaf: Uint8Array): string {
  return hash(leafInput.clear().bytes(LEAF_PREFIX).bytes(leaf).view());
}

function hashNode(hash: TreeHash, left: string, right: string): string {
  const binary = atob(left) + atob(right);
  for (let at = 0; at < 64; at++) nodeInput[1 + at] = binary.charCodeAt(at);
  return hash(nodeInput);
}

/** A leaf's inclusion proof: the siblings' hashes, lowest first. */
export interface Inclusion {
  readonly index: number;
  readonly path: readonly string[];
}

interface Subtree {
  readonly hash: string;
  /** The traced leaves in this subtree, each with its path to the subtree's root. */
  readonly traced: readonly Inclusion[];
}

const NONE: readonly Inclusion[] = [];

/** An RFC 6962 tree that grows a leaf at a time, and holds only its right edge. */
export class MerkleTree {
  readonly #hash: TreeHash;
  /** The full subtrees before the last leaf, largest first, and then that leaf. The root thus authenticates that leaf. */
  readonly #edge: Subtree[] = [];
  #size = 0;

  constructor(hash: TreeHash) {
    this.#hash = hash;
  }

  /** Undefined unless a tree of that size has such an edge. */
  static restore(hash: TreeHash, size: number, edge: readonly string[]): MerkleTree | undefined {
    if (size < 1 || edge.length !== (size - 1).toString(2).replaceAll("0", "").length + 1) return undefined;
    const tree = new MerkleTree(hash);
    tree.#size = size;
    tree.#edge.push(...edge.map((hash) => ({ hash, traced: NONE })));
    return tree;
  }

  get size(): number {
    return this.#size;
  }

  get edge(): string[] {
    return this.#edge.map(({ hash }) => hash);
  }

  endsIn(leaf: Uint8Array): boolean {
    return this.#edge.at(-1)?.hash === hashLeaf(this.#hash, leaf);
  }

  /** A leaf that is traced gets an inclusion proof. */
  push(leaf: Uint8Array, trace = false): void {
    for (let size = this.#size; size > 0 && size % 2 === 0; size /= 2) {
      const right = this.#edge.pop(), left = this.#edge.pop();
      if (left && right) this.#edge.push(this.#join(left, right));
    }
    this.#edge.push({ hash: hashLeaf(this.#hash, leaf), traced: trace ? [{ index: this.#size, path: [] }] : NONE });
    this.#size++;
  }

  root(): string {
    return this.#top().hash;
  }

  /** The proofs of the traced leaves in the tree as it is now, in their order. */
  inclusions(): readonly Inclusion[] {
    return this.#top().traced;
  }

  #top(): Subtree {
    if (this.#size === 0) return { hash: this.#hash(new Uint8Array()), traced: NONE };
    return this.#edge.reduceRight((right, left) => this.#join(left, right));
  }

  #join(left: Subtree, right: Subtree): Subtree {
    const hash = hashNode(this.#hash, left.hash, right.hash);
    if (left.traced.length + right.traced.length === 0) return { hash, traced: NONE };
    const climb = ({ traced }: Subtree, sibling: Subtree): Inclusion[] =>
      traced.map(({ index, path }) => ({ index, path: [...path, sibling.hash] }));
    return { hash, traced: [...climb(left, right), ...climb(right, left)] };
  }
}

/** The root that a proof leads to in a tree of `size` leaves. Undefined if the proof has the wrong shape for it. */
export function rootFrom(
  hash: TreeHash,
  leaf: Uint8Array,
  { index, path }: Inclusion,
  size: number,
): string | undefined {
  if (index >= size) return undefined;
  let node = hashLeaf(hash, leaf);
  let used = 0;
  for (let at = index, last = size - 1; last > 0; at = Math.floor(at / 2), last = Math.floor(last / 2)) {
    // The last node of a level has no sibling unless it is a right child.
    if (at === last && at % 2 === 0) continue;
    const sibling = path[used++];
    if (sibling === undefined) return undefined;
    node = at % 2 === 1 ? hashNode(hash, sibling, node) : hashNode(hash, node, sibling);
  }
  return used === path.length ? node : undefined;
}
