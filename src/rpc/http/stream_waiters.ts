import type { Errand } from "./errand.ts";

/** The requests that a server has accepted, and whose answers can come only on the session's shared event stream. */
export class StreamWaiters {
  readonly #waiting = new Set<Errand>();
  /** The requests that were waiting when a reply with no readable id came, and that still have no answer. */
  readonly #suspects = new Set<Errand>();
  #brokenReplies = 0;
  #cause = "";

  add(errand: Errand): void {
    this.#waiting.add(errand);
    errand.ended.then(() => {
      const cancelled = errand.waiting.length > 0;
      if (!cancelled) errand.close();
      this.#waiting.delete(errand);
      // The broken reply may have been the cancelled request's.
      if (this.#suspects.delete(errand) && cancelled) this.#brokenReplies = Math.max(0, this.#brokenReplies - 1);
      this.#failSuspects();
    });
  }

  failAll(cause: string): void {
    for (const errand of this.#waiting) errand.fail(cause);
  }

  /** Counts a reply that names no request. Its request fails once the answers to the others have shown which it is. */
  sawBrokenReply(cause: string): void {
    for (const errand of this.#waiting) if (!errand.over) this.#suspects.add(errand);
    this.#brokenReplies++;
    this.#cause = cause;
    this.#failSuspects();
  }

  #failSuspects(): void {
    if (this.#suspects.size > this.#brokenReplies) return;
    for (const errand of this.#suspects) errand.fail(this.#cause);
    this.#suspects.clear();
    this.#brokenReplies = 0;
  }
}
