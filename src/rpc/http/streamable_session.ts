import { sleep, within } from "../../bytes/later.ts";
import { type Cursor, TooLarge } from "./bodies.ts";
import type { Errand } from "./errand.ts";
import { EVENTS_TYPE, type HeaderMap, type HttpResponse, mediaType, POST_HEADERS, succeeded } from "./http.ts";
import type { Link } from "./link.ts";
import { mayMeanStale, meansStale, pauseMs, type Rejection, type Session } from "./session.ts";
import { StreamWaiters } from "./stream_waiters.ts";

export const NO_ANSWER = "the server's response ended without an answer";
const NO_STREAM = "the server accepted the request with HTTP 202, but keeps no stream open for the answer";
/** Attempts in a row to resume a request's stream that may bring nothing. */
const MAX_RESUMPTIONS = 3;
/** After a response that ends with no answer, how long the answer may take to come on the GET stream instead. */
const STRAY_ANSWER_MS = 1000;
/** The first request waits this long for the GET stream, since a server drops what it has no stream for. */
const LISTEN_PATIENCE_MS = 250;
const DELETE_PATIENCE_MS = 2000;
/** A stream that lasted this long was a good one, however quiet. */
const STEADY_MS = 5000;

/** Streamable HTTP, from 2025-03-26 to 2025-11-25. */
export class StreamableSession implements Session {
  version: string | undefined;
  expired = false;
  doubted = false;
  listening: Promise<unknown> | undefined;
  readonly #link: Link;
  readonly #onExpiry: () => void;
  readonly #closing = new AbortController();
  #id: string | undefined;
  readonly #waiters = new StreamWaiters();
  /** Whether the GET stream is open, or is expected to open soon. */
  #hasStream = false;

  /** `onExpiry` is called where the session is lost with no request to notice it. */
  constructor(link: Link, onExpiry: () => void) {
    this.#link = link;
    this.#onExpiry = onExpiry;
  }

  async send(errand: Errand): Promise<Rejection | undefined> {
    const { origin } = this.#link;
    const { body, signal, onSent } = errand;
    errand.started = true;
    const response = await origin.send({ method: "POST", headers: this.#headers(POST_HEADERS), body, signal, onSent });
    if (!succeeded(response)) {
      const refusal = await origin.refusal(response);
      const stale = this.#id !== undefined && meansStale(refusal, errand);
      this.expired ||= stale;
      return { ...refusal, stale };
    }
    // As in the official clients, any response may give the session a new id.
    this.#id = response.header("mcp-session-id") || this.#id;
    if (errand.waiting.length > 0) this.#link.carry(errand, this.#awaitAnswer(response, errand));
    else {
      response.discard();
      errand.close();
    }
    return undefined;
  }

  async listen(): Promise<void> {
    if (this.listening) return;
    const [sent, answered] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    this.listening = within(LISTEN_PATIENCE_MS, answered.promise);
    this.#hasStream = true;
    this.#keepListening(sent.resolve, answered.resolve).finally(() => {
      answered.resolve();
      this.#loseStream(NO_STREAM);
    });
    await Promise.race([sent.promise, this.listening]);
  }

  async close(): Promise<void> {
    const known = this.#id !== undefined && !this.expired && !this.#closing.signal.aborted;
    this.#closing.abort();
    if (!known) return;
    const request = {
      method: "DELETE",
      headers: this.#headers({}),
      signal: AbortSignal.timeout(DELETE_PATIENCE_MS),
    } as const;
    await this.#link.origin.send(request).then((response) => response.discard(), () => undefined);
  }

  #headers(others: HeaderMap): HeaderMap {
    const headers = { ...others };
    if (this.#id !== undefined) headers["mcp-session-id"] = this.#id;
    if (this.version !== undefined) headers["mcp-protocol-version"] = this.version;
    return headers;
  }

  #get({ lastId }: Cursor, signal: AbortSignal, onSent?: () => void): Promise<HttpResponse> {
    const headers = this.#headers({ accept: EVENTS_TYPE, ...lastId === undefined ? {} : { "last-event-id": lastId } });
    return this.#link.origin.send({ method: "GET", headers, signal, onSent });
  }

  #loseStream(cause: string): void {
    this.#hasStream = false;
    this.#waiters.failAll(cause);
  }

  /** Some servers accept a request with 202, and send its answer on the GET stream. */
  async #awaitAnswer(response: HttpResponse, errand: Errand): Promise<void> {
    if (response.status !== 202 || !this.#hasStream) return await this.#follow(response, errand);
    this.#waiters.add(errand);
    // The body may hold the answer after all. A body of any other kind is no failure.
    await this.#link.read(response, {}, errand).catch(() => undefined);
  }

  /** Reads a request's stream until the answer has come. A stream with event ids is resumed; the request never is. */
  async #follow(first: HttpResponse, errand: Errand): Promise<void> {
    const { origin } = this.#link;
    const cursor: Cursor = {};
    let cause = NO_ANSWER;
    for (let failures = 0, next: HttpResponse | undefined = first; failures < MAX_RESUMPTIONS; next = undefined) {
      const before = cursor.lastId;
      let alive = false;
      try {
        const response = next ?? await this.#get(cursor, errand.signal);
        if (!succeeded(response)) {
          cause = `the stream broke, and resuming it gave ${(await origin.refusal(response)).cause}`;
          if (!isPassing(response.status)) break;
        } else {
          const start = performance.now();
          await this.#link.read(response, cursor, errand).finally(() => alive = performance.now() - start > STEADY_MS);
          // A server that names an interval and ends the stream in order wants to be polled.
          alive ||= cursor.retryMs !== undefined;
        }
      } catch (error) {
        cause = origin.explain(error);
        if (error instanceof TooLarge) break;
      }
      if (errand.over || cursor.lastId === undefined) break;
      failures = alive || cursor.lastId !== before ? 0 : failures + 1;
      if (failures < MAX_RESUMPTIONS) await sleep(pauseMs(cursor.retryMs, failures), errand.signal);
      if (errand.over) break;
    }
    if (!errand.over && cause === NO_ANSWER && this.#hasStream) await within(STRAY_ANSWER_MS, errand.ended);
    errand.fail(cause);
  }

  async #keepListening(onSent: () => void, onAnswered: () => void): Promise<void> {
    const { signal } = this.#closing;
    const cursor: Cursor = {};
    let worked = false;
    let failedOpens = 0;
    for (let failures = 0; !signal.aborted && !this.expired; await sleep(pauseMs(cursor.retryMs, failures), signal)) {
      const [before, start] = [cursor.lastId, performance.now()];
      failedOpens++;
      try {
        const response = await this.#get(cursor, signal, onSent).finally(onAnswered);
        if (succeeded(response)) {
          if (mediaType(response) !== EVENTS_TYPE) return response.discard();
          worked = this.#hasStream = true;
          failedOpens = 0;
          await this.#link.read(response, cursor, this.#waiters);
        } else {
          const refusal = await this.#link.origin.refusal(response);
          // At the first attempt, a 404 is a server that has no such stream.
          if (worked && this.#id !== undefined && meansStale(refusal)) {
            this.expired = true;
            return this.#onExpiry();
          }
          if (!isPassing(refusal.status)) {
            this.doubted ||= worked && mayMeanStale(refusal);
            if (cursor.lastId === undefined) return;
            cursor.lastId = undefined;
          }
        }
      } catch (error) {
        if (error instanceof TooLarge) {
          this.#link.warn(error.message);
          this.#waiters.failAll(error.message);
          cursor.lastId = undefined;
        }
      }
      if (failedOpens >= MAX_RESUMPTIONS) this.#loseStream(NO_STREAM);
      failures = cursor.lastId !== before || performance.now() - start > STEADY_MS ? 0 : failures + 1;
    }
  }
}

/** A 409 comes while the server still holds the stream that broke. */
function isPassing(status: number): boolean {
  return status === 409 || status === 429 || (status >= 500 && status !== 501);
}
