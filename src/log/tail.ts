import { LF } from "../bytes/lines.ts";
import { count, quote } from "../bytes/text.ts";
import type { ChainKey } from "./chain_key.ts";
import { type Entry, isFault, isTorn, parseLine } from "./line.ts";
import type { ByteSource, LogFile } from "./log_file.ts";
import { readBackward } from "./read_backward.ts";

/** Where a chain ends. */
export interface Tail {
  /** The last row's signature, or the genesis. */
  readonly head: string;
  readonly size: number;
}

/** The last row that ends at or before `end`. Throws if that line is no row. */
export function lastEntry(source: ByteSource, end: number): Entry | undefined {
  for (const { bytes } of readBackward(source, end)) {
    const parsed = parseLine(bytes);
    if (parsed && isFault(parsed)) throw new Error(`its last line is not a valid row: ${parsed.cause}`);
    if (parsed) return parsed;
  }
  return undefined;
}

/**
 * Finds the end of the chain from the file's last lines alone, and mends what a crash left there. The caller holds
 * the lock. Nothing is changed before the last row has shown that this is our log.
 */
export async function recoverTail(
  file: LogFile,
  size: number,
  owner: { readonly key: ChainKey; readonly tenantId: string },
  warn: (message: string) => void,
): Promise<Tail> {
  const [last] = readBackward(file, size);
  const unended = last !== undefined && last.bytes.at(-1) !== LF;
  const end = unended && isTorn(last.bytes) ? last.start : size;
  const entry = lastEntry(file, end);
  const fault = entry && await owner.key.check(entry);
  if (fault?.code === "bad_signature") throw new Error("wrong secret, or its last row was edited");
  if (fault) throw new Error(`its last row was edited: ${fault.cause}`);
  if (entry && entry.tenantId !== owner.tenantId) {
    throw new Error(`it belongs to the tenant ${quote(entry.tenantId)}, not ${quote(owner.tenantId)}`);
  }
  const head = entry?.signature ?? await owner.key.genesis(owner.tenantId);
  if (!unended) return { head, size };
  if (end === size) {
    file.append(Uint8Array.of(LF));
    return { head, size: size + 1 };
  }
  // A crash between these two steps leaves the bytes in both places, never in neither.
  const aside = file.setAside(last.bytes);
  file.truncate(end);
  warn(`${file.name} ended in an unfinished line; its ${count(last.bytes.length, "byte")} were moved to ${aside}`);
  return { head, size: end };
}
