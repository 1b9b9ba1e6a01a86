import type { PendingSend } from "./pending_send.ts";

/** The requests that a server has accepted, and whose answers can come only on the session's shared event stream. */
export class StreamWaiters {
  readonly #waiting = new Set<PendingSend>();
  /** The requests that were waiting when a reply with no readable id came, and that still have no answer. */
  readonly #suspects = new Set<PendingSend>();
  #brokenReplies = 0;
  #cause = "";

  add(pending: PendingSend): void {
    this.#waiting.add(pending);
    pending.ended.then(() => {
      const cancelled = pending.waiting.length > 0;
      if (!cancelled) pending.close();
      this.#waiting.delete(pending);
      // The broken reply may have been the cancelled request's.
      if (this.#suspects.delete(pending) && cancelled) this.#brokenReplies = Math.max(0, this.#brokenReplies - 1);
      this.#failSuspects();
    });
  }

  failAll(cause: string): void {
    for (const pending of this.#waiting) pending.fail(cause);
  }

  /** Counts a reply that names no request. Its request fails once the answers to the others have shown which it is. */
  sawBrokenReply(cause: string): void {
    for (const pending of this.#waiting) if (!pending.over) this.#suspects.add(pending);
    this.#brokenReplies++;
    this.#cause = cause;
    this.#failSuspects();
  }

  #failSuspects(): void {
    if (this.#suspects.size > this.#brokenReplies) return;
    for (const pending of this.#suspects) pending.fail(this.#cause);
    this.#suspects.clear();
    this.#brokenReplies = 0;
  }
}
