import type { VerificationReport } from "./settings.ts";

export type ChainState = "verified" | "verifying" | "broken" | "incomplete" | "unchecked" | "empty" | "unreadable";

export interface ChainFault {
  readonly code: string;
  /** Counted through all segments that were read. */
  readonly line: number | null;
  readonly cause: string;
  /** The file that holds the line, and the line's number in it. Only for a log that was rotated. */
  readonly at?: { readonly path: string; readonly line: number };
}

/** What is known of one log's chain. `/status` gives these fields as they are. */
export interface Chain {
  readonly log: string;
  /** The machine that shipped it, for a log in a store. */
  readonly machine?: string;
  readonly state: ChainState;
  /** How many rows have passed, up to the first fault. */
  readonly rows: number;
  /** The signature of the last row that passed. */
  readonly head: string | null;
  readonly bytes: number;
  readonly bytesRead: number;
  /** When the last complete pass over the log began. */
  readonly checkedAt: string | null;
  readonly fault: ChainFault | null;
  /** Set if the log is unchecked because it has another secret than ours. */
  readonly otherSecret?: true;
  /** Set if its machine's public key verified it, and no secret did: how many last rows no checkpoint covers yet. */
  readonly unsignedRows?: number;
}

export type ChainStatus = Pick<Chain, "state" | "fault" | "unsignedRows">;

/**
 * The verdict of `verify --skip-archived` as a state. `skipped` names the archived segment, if there is one. A log that
 * is `shipped` is verified by its checkpoint alone, since the store's reader does not have its machine's secret.
 */
export function statusOf(
  verdict: VerificationReport | undefined,
  skipped: string | undefined,
  shipped: boolean,
): ChainStatus {
  if (!verdict) return { state: "verifying", fault: null };
  if (!verdict.ok && verdict.code !== "empty") {
    const { code, line, cause, at } = verdict;
    const placed = line === null || code === "wrong_secret" ? cause : `line ${line}: ${cause}`;
    return { state: code === "unreadable" ? code : "broken", fault: { code, line, cause: placed, at } };
  }
  if (skipped !== undefined) {
    const cause = `the segment ${skipped} is missing`;
    return { state: "incomplete", fault: { code: "missing_segment", line: null, cause } };
  }
  if (verdict.ok && !verdict.hmac && shipped && verdict.checkpoint) {
    return { state: "verified", fault: null, unsignedRows: verdict.checkpoint.laterRows };
  }
  return { state: !verdict.ok ? "empty" : verdict.hmac ? "verified" : "unchecked", fault: null };
}
