import type { StoredRequest } from "./stored_request.ts";
import type { Vote } from "./vote.ts";

/** A request in a store, with the votes handed in so far. */
export interface Posted {
  readonly notice: StoredRequest;
  readonly votes: readonly Vote[];
  /** Names the log whose proxies asked, in a store that serves several. */
  readonly origin: string | undefined;
}

/** More votes than this for one request are not read. */
export const MAX_VOTES = 256;

/**
 * The mailbox between proxies and approvers. It is not trusted: the log says which requests exist and which are spent,
 * and a vote counts only by its signature. Entries that cannot be read are passed over. A method that fails rejects with
 * the cause.
 */
export interface ApprovalStore {
  /** For proxies. Stores a request, or mends it, and keeps its votes. It replaces this log's earlier one with that id. */
  post(notice: StoredRequest, sheet: string): Promise<void>;
  /** For proxies. This log's requests that have a vote, or have expired by `now`. */
  due(now: number): Promise<Posted[]>;
  /** For proxies. Wipes a request whole. */
  remove(nonce: string): Promise<void>;

  /** The requests of every log that still have their arguments, oldest first. It first wipes those expired by `now`. */
  open(now: number): Promise<Posted[]>;
  sheet(nonce: string): Promise<string | undefined>;
  /** False if the request is gone. Handing in one vote twice changes nothing. */
  vote(nonce: string, vote: Vote): Promise<boolean>;
  /** Wipes a request's arguments, and keeps its votes for the proxy to record. */
  wipe(nonce: string): Promise<void>;
  close(): Promise<void>;
}
