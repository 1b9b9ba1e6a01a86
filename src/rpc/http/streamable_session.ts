import { sleep, within } from "../../bytes/later.ts";
import { type Cursor, TooLarge } from "./bodies.ts";
import type { Errand } from "./errand.ts";
import { EVENTS_TYPE, type HeaderMap, type HttpResponse, mediaType, POST_HEADERS, succeeded } from "./http.ts";
import type { Link } from "./link.ts";
import { meansStale, pauseMs, type Rejection, type Session } from "./session.ts";

export const NO_ANSWER = "the server's response ended without an answer";
/** Attempts in a row to resume a request's stream that may bring nothing. */
const MAX_RESUMPTIONS = 3;
/** The first request waits this long for the GET stream, since a server drops what it has no stream for. */
const LISTEN_PATIENCE_MS = 250;
const DELETE_PATIENCE_MS = 2000;
/** A stream that lasted this long was a good one, however quiet. */
const STEADY_MS = 5000;

/** Streamable HTTP, from 2025-03-26 to 2025-11-25. */
export class StreamableSession implements Session {
  version: string | undefined;
  expired = false;
  readonly #link: Link;
  readonly #onExpiry: () => void;
  readonly #closing = new AbortController();
  #id: string | undefined;
  #listening = false;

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
    if (errand.request?.method === "initialize") this.#id = response.header("mcp-session-id") || undefined;
    if (errand.waiting.length > 0) this.#link.carry(errand, this.#follow(response, errand));
    else {
      response.discard();
      errand.close();
    }
    return undefined;
  }

  async listen(): Promise<void> {
    if (this.#listening) return;
    this.#listening = true;
    const tried = Promise.withResolvers<void>();
    this.#keepListening(tried.resolve).finally(tried.resolve);
    await within(LISTEN_PATIENCE_MS, tried.promise);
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

  #get({ lastId }: Cursor, signal: AbortSignal): Promise<HttpResponse> {
    const headers = this.#headers({ accept: EVENTS_TYPE, ...lastId === undefined ? {} : { "last-event-id": lastId } });
    return this.#link.origin.send({ method: "GET", headers, signal });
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
    errand.fail(cause);
  }

  async #keepListening(tried: () => void): Promise<void> {
    const { signal } = this.#closing;
    const cursor: Cursor = {};
    let worked = false;
    for (let failures = 0; !signal.aborted && !this.expired; await sleep(pauseMs(cursor.retryMs, failures), signal)) {
      const [before, start] = [cursor.lastId, performance.now()];
      try {
        const response = await this.#get(cursor, signal).finally(tried);
        if (succeeded(response)) {
          if (mediaType(response) !== EVENTS_TYPE) return response.discard();
          worked = true;
          await this.#link.read(response, cursor);
        } else {
          const refusal = await this.#link.origin.refusal(response);
          // At the first attempt, a 404 is a server that has no such stream.
          if (worked && this.#id !== undefined && meansStale(refusal)) {
            this.expired = true;
            return this.#onExpiry();
          }
          if (!isPassing(refusal.status)) {
            if (cursor.lastId === undefined) return;
            cursor.lastId = undefined;
          }
        }
      } catch (error) {
        if (error instanceof TooLarge) {
          this.#link.warn(error.message);
          cursor.lastId = undefined;
        }
      }
      failures = cursor.lastId !== before || performance.now() - start > STEADY_MS ? 0 : failures + 1;
    }
  }
}

/** A 409 comes while the server still holds the stream that broke. */
function isPassing(status: number): boolean {
  return status === 409 || status === 429 || (status >= 500 && status !== 501);
}
