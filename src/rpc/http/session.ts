import type { Errand } from "./errand.ts";
import type { Refusal } from "./origin.ts";

/** One session with a server of 2025-11-25 or earlier, over either transport. */
export interface Session {
  /** The negotiated protocol version. */
  version: string | undefined;
  /** Set once the server is known to have forgotten the session. */
  readonly expired: boolean;
  /**
   * Resolves once the server has taken the errand, whose answers then arrive by themselves. Gives a refusal for an
   * HTTP error, and throws where the errand's fate is unknown.
   */
  send(errand: Errand): Promise<Rejection | undefined>;
  /** Starts to take the messages that answer no request. */
  listen(): Promise<void>;
  /** Lets go of the session. Never rejects. */
  close(): Promise<void>;
}

export interface Rejection extends Refusal {
  /** The server did not know the session, and so did not act. */
  readonly stale: boolean;
}

/** What the official SDKs and their examples say with a 400, where the specification wants a 404. */
const UNKNOWN_SESSION =
  /\b(?:no valid session id|invalid session id|session not found|server not initialized|no transport found)/i;
/** Errors that show that the server got as far as the request itself. */
const ABOUT_THE_REQUEST: readonly unknown[] = [-32601, -32602, -32603, -32002];

export function meansStale(refusal: Refusal, errand?: Errand): boolean {
  if (errand?.isAnsweredBy(refusal) && ABOUT_THE_REQUEST.includes(refusal.error?.code)) return false;
  return refusal.status === 404 || (refusal.status === 400 && UNKNOWN_SESSION.test(refusal.cause));
}

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
/** The longest that a timer can hold. */
const LONGEST_RETRY_MS = 2 ** 31 - 1;

/** How long to wait before a stream is opened again: the server's `retry`, and longer after each attempt in vain. */
export function pauseMs(retryMs: number | undefined, failures: number): number {
  const ours = failures === 0 && retryMs !== undefined ? 10 : FIRST_PAUSE_MS * 2 ** failures;
  return Math.max(Math.min(retryMs ?? 0, LONGEST_RETRY_MS), Math.min(ours, LONGEST_PAUSE_MS));
}
