import type { HttpResponse } from "./http.ts";
import type { PendingSend } from "./pending_send.ts";

/** The requests that a server has accepted, and whose answers can come only on the session's shared event stream. */
export class StreamWaiters {
  readonly #waiting = new Set<PendingSend>();
  /** The requests whose POST has no response yet. The stream is another connection, so an answer can come first. */
  readonly #posting = new Set<PendingSend>();
  /** The requests that were open when a reply with no readable id came, and that still have no answer. */
  readonly #suspects = new Set<PendingSend>();
  #brokenReplies = 0;
  #cause = "";

  /** Waits for the response to a POST, and adds its request if `answersOnStream` says that the server accepted it. */
  async post(
    pending: PendingSend,
    sending: Promise<HttpResponse>,
    answersOnStream: (response: HttpResponse) => boolean,
  ): Promise<HttpResponse> {
    if (pending.waiting.length === 0) return await sending;
    this.#posting.add(pending);
    let accepted = false;
    try {
      const response = await sending;
      accepted = answersOnStream(response);
      return response;
    } finally {
      this.#posting.delete(pending);
      if (accepted) this.#add(pending);
      if (!accepted || pending.over) this.#suspects.delete(pending);
      this.#failSuspects();
    }
  }

  #add(pending: PendingSend): void {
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
    for (const pending of [...this.#waiting, ...this.#posting]) if (!pending.over) this.#suspects.add(pending);
    this.#brokenReplies++;
    this.#cause = cause;
    this.#failSuspects();
  }

  #failSuspects(): void {
    if (this.#suspects.size > this.#brokenReplies) return;
    for (const pending of this.#suspects) if (this.#posting.has(pending)) return;
    for (const pending of this.#suspects) pending.fail(this.#cause);
    this.#suspects.clear();
    this.#brokenReplies = 0;
  }
}
