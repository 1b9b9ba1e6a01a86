import type { Keys } from "../query/chain_check.ts";
import type { Entry } from "../log/line.ts";
import type { LogSource, MissingSegment } from "../log/source.ts";

/** A request that can still be decided or spent. Times are ISO 8601. */
export interface ListedRequest {
  readonly requestId: string;
  readonly server: string;
  readonly tool: string;
  readonly actionId: string;
  readonly level: string;
  readonly quorum: number;
  readonly approvedBy: readonly string[];
  /** `approved`: it has its quorum, and waits for the agent to call again. */
  readonly state: "pending" | "approved";
  readonly requestedAt: string;
  readonly expiresAt: string;
  /** What an approver would run, quoted for a shell. */
  readonly command: string;
}

/** The one proxy that the endpoint of `wrap --status` reports on. */
export interface ProxyInfo {
  readonly server: string;
  readonly upstream: string;
  /** The SHA-256 of its mapping file. */
  readonly mapping: string;
}

/** The part of `verify`'s report that the endpoint shows. */
export type VerificationReport = { readonly ok: true; readonly hmac: boolean } | {
  readonly ok: false;
  readonly code: string;
  readonly cause: string;
  readonly line: number | null;
  readonly at?: { readonly path: string; readonly line: number };
};

/** The verification that `verify` runs, advanced again as the log grows. */
export interface Verification {
  /** How many rows have passed. */
  readonly rows: number;
  /** The archived start of the log, if there is one. */
  readonly skipped: MissingSegment | undefined;
  /** Whether it found a fault, and reads no further. */
  readonly stopped: boolean;
  advance(hooks: {
    chunks(chunks: AsyncIterable<Uint8Array>, start: number): AsyncIterable<Uint8Array>;
    row(entry: Entry, end: number): void;
  }): Promise<VerificationReport>;
}

export interface RunningHash {
  update(bytes: Uint8Array): void;
  /** The hash of the bytes so far. More may be added afterwards. */
  digest(): string;
}

/** Cheap ways to detect that the old rows of a local log were edited. */
export interface EditDetector {
  /** Whether, since the last call, the log's files changed in another way than by growing. */
  edited(): Promise<boolean>;
  newHash(): RunningHash;
}

/** What the status endpoint needs from its caller. */
export interface StatusSettings {
  readonly sources: readonly LogSource[];
  readonly keys: Keys;
  readonly salt: string | undefined;
  readonly token: string;
  /** Undefined for `serve`, which reports on every proxy that writes to the logs. */
  readonly proxy: ProxyInfo | undefined;
  /** Why a log cannot be written now, if one cannot. */
  writeFailure(): Promise<string | undefined>;
  openRequests(): Promise<readonly ListedRequest[]>;
  verification(source: LogSource): Verification;
  /** Undefined for a log in a store. */
  editDetector(source: LogSource): EditDetector | undefined;
}
