import type { Hashing } from "../std/hashing.ts";
import type { Later } from "../std/async.ts";
import { quote } from "../std/text.ts";
import { ChainKey, checkEvidence } from "./chain_key.ts";
import { type Entry, isFault, type RowFault } from "./line.ts";
import { readEntries } from "./read_entries.ts";
import { EXTENDED_VERSION } from "./row.ts";

export interface Verified {
  readonly ok: true;
  readonly rows: number;
  /** The last row's signature. */
  readonly head: string;
  readonly tenantId: string;
  /** Whether any row is `1.0+x`, which Warlog's own verifiers reject. */
  readonly extensions: boolean;
  /** The row that the given head signs, counted from 1. Null where none was given: final rows may then be lost. */
  readonly headRow: number | null;
  /** The number of an unfinished last line, which was ignored. */
  readonly tornLine: number | null;
}

interface Broken extends RowFault {
  readonly ok: false;
  /** How many rows verified before the fault. */
  readonly rows: number;
  /** Null where the fault is not in one line. */
  readonly line: number | null;
}

export type Verdict = Verified | Broken;

/** For a chain that is not read from its first row. `after` is the row before, where that is known. */
interface MidChain {
  readonly after?: Entry;
}

/** Verifies the rows of one chain, in order. */
export class ChainVerifier {
  readonly #candidates: readonly ChainKey[] | undefined;
  readonly #hashing: Hashing;
  readonly #midChain: boolean;
  #key: ChainKey | undefined;
  #last: Entry | undefined;
  #rows = 0;

  /**
   * `secrets` are encodings of one secret; the first row picks among them. With "no secret" it checks all but the
   * signatures, and so proves nothing without a checkpoint.
   */
  constructor(secrets: readonly Uint8Array[] | "no secret", hashing: Hashing, midChain?: MidChain) {
    this.#candidates = secrets === "no secret" ? undefined : secrets.map((secret) => new ChainKey(secret, hashing));
    this.#hashing = hashing;
    this.#midChain = midChain !== undefined;
    this.#last = midChain?.after;
  }

  get rows(): number {
    return this.#rows;
  }

  /** The last entry that verified. */
  get last(): Entry | undefined {
    return this.#last;
  }

  /** Takes the next entry. After a fault, nothing later can be trusted. */
  async push(entry: Entry): Promise<RowFault | undefined> {
    const key = this.#key ?? (this.#candidates && await this.#pickKey(this.#candidates, entry));
    if (key && !(key instanceof ChainKey)) return key;
    const last = this.#last;
    if (last && entry.prevHash !== last.signature) {
      return { code: "broken_link", cause: "it does not follow the row before it: rows were removed, added or moved" };
    }
    const fault = await (key ? key.check(entry) : checkEvidence(entry, this.#hashing));
    if (fault) return fault;
    if (last && entry.tenantId !== last.tenantId) {
      return {
        code: "other_tenant",
        cause: `the tenant changes from ${quote(last.tenantId)} to ${quote(entry.tenantId)}`,
      };
    }
    this.#key = key;
    this.#last = entry;
    this.#rows++;
    return undefined;
  }

  async #pickKey(candidates: readonly ChainKey[], first: Entry): Promise<ChainKey | RowFault> {
    for (const key of candidates) {
      if (await key.genesis(first.tenantId) === first.prevHash) return key;
      if (await key.sign(first.prevHash, first.canonical) === first.signature) {
        if (this.#midChain) return key;
        return { code: "missing_start", cause: "the secret is right, but the rows before this one are missing" };
      }
    }
    if (this.#midChain) return { code: "wrong_secret", cause: "wrong secret, or the row was edited" };
    return { code: "wrong_secret", cause: "wrong secret: the first row does not match the genesis" };
  }
}

/** A further check of each row that verified. It throws on a fault. */
type RowCheck = (entry: Entry, bytes: Uint8Array, line: number) => Later<void>;

/** Verifies a whole log as it streams by. `head` is a signature noted earlier, which the chain must still hold. */
export async function verifyChain(
  chunks: AsyncIterable<Uint8Array>,
  chain: ChainVerifier,
  head?: string,
  check?: RowCheck,
): Promise<Verdict> {
  const broken = (fault: RowFault, line: number | null): Broken => ({ ok: false, rows: chain.rows, line, ...fault });
  let extensions = false;
  let headRow: number | null = null;
  let tornLine: number | null = null;
  for await (const batch of readEntries(chunks)) {
    for (const { line, content, bytes } of batch) {
      if (content === "torn") {
        tornLine = line;
        continue;
      }
      if (isFault(content)) return broken(content, line);
      const fault = await chain.push(content);
      if (fault) return broken(fault, line);
      if (check) await check(content, bytes, line);
      extensions ||= content.row.specVersion === EXTENDED_VERSION;
      if (content.signature === head) headRow = chain.rows;
    }
  }
  const { last, rows } = chain;
  if (!last) return broken({ code: "empty", cause: "the log has no rows, so nothing is verified" }, null);
  if (head !== undefined && headRow === null) {
    const cause = "no row has the given head: final rows were removed, or it is another log's";
    return broken({ code: "head_missing", cause }, null);
  }
  return { ok: true, rows, head: last.signature, tenantId: last.tenantId, extensions, headRow, tornLine };
}
