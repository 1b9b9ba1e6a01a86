import type { Keys } from "../log/calls/chain_check.ts";
import type { LogSource } from "../log/log_source.ts";

/** A request that can still be decided or spent. Times are ISO 8601. */
export interface OpenRequest {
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

/** The one proxy that an endpoint speaks for. */
export interface Proxy {
  readonly server: string;
  readonly upstream: string;
  /** The SHA-256 of its mapping file. */
  readonly mapping: string;
}

/** All that the status endpoint needs of the world. */
export interface StatusSettings {
  readonly sources: readonly LogSource[];
  readonly keys: Keys;
  readonly salt: string | undefined;
  readonly token: string;
  /** Without one, the endpoint speaks for all that write to the logs. */
  readonly proxy: Proxy | undefined;
  /** Why a log cannot be written now, if one cannot. */
  writeFailure(): Promise<string | undefined>;
  openRequests(): Promise<readonly OpenRequest[]>;
}
