import type { ContentReader } from "../content/reader.ts";
import type { Keys } from "../query/chain_check.ts";
import type { Entry } from "../log/line.ts";
import type { LogSource, MissingSegment } from "../log/source.ts";
import type { ApprovalsSettings } from "./approvals/app.ts";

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
export type VerificationReport = {
  readonly ok: true;
  readonly hmac: boolean;
  /** Null unless a checkpoint was checked with a public key. */
  readonly checkpoint: { readonly laterRows: number } | null;
} | {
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

/** A machine of a fleet, as `store status` judges it. */
export interface ListedMachine {
  readonly name: string;
  /** Empty if it is healthy. An `alarm` points to tampering. */
  readonly flags: readonly { readonly kind: string; readonly text: string; readonly alarm: boolean }[];
  /** When the store last heard from it, in ISO 8601. */
  readonly lastSeenAt: string | null;
  readonly version: string | null;
  /** The hash of its policy. */
  readonly policy: string | null;
  readonly servers: { readonly audited: number; readonly all: number } | null;
}

/** What a store holds at one moment. */
export interface FleetListing {
  /** Or why the store cannot list them. */
  readonly machines: readonly ListedMachine[] | string;
  /** A log's `revision` changes whenever the store gets a row, a checkpoint, an alarm or a key for it. */
  readonly logs: readonly { readonly source: LogSource; readonly machine: string; readonly revision: string }[];
}

/** What the status endpoint needs from its caller. */
export interface StatusSettings {
  /** The logs in files. */
  readonly sources: readonly LogSource[];
  /** Lists the logs in a store, and is asked again for new ones. */
  readonly fleet?: () => Promise<FleetListing>;
  /** Opens the sealed content of a log. Without it, no argument or result is shown. */
  readonly content?: (source: LogSource) => ContentReader;
  /** With this, requests can be read and decided at `/approvals`. */
  readonly approvals?: ApprovalsSettings;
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
