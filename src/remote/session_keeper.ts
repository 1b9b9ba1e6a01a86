import { canonicalJson, isObject, type Json, type JsonObject, textMember } from "../std/json.ts";
import { sleep } from "../std/async.ts";
import { shorten } from "../std/text.ts";
import { type Frame, makeFrame } from "../rpc/frame.ts";
import type { Request, Response } from "../rpc/message.ts";
import type { PendingSend } from "./pending_send.ts";
import { type Router, STEP_TIMEOUT_MS } from "./router.ts";
import { backoffMs, mayMeanStale, mentionsSession, type Session } from "./session.ts";
import { SseSession } from "./sse_session.ts";
import { StreamableSession } from "./streamable_session.ts";

export type Transport = "auto" | "http" | "sse";

const INITIALIZED = "notifications/initialized";
const OLD_TRANSPORT: readonly number[] = [400, 404, 405];
/** The backoff between renewals resets after a session has lasted this long. */
const STEADY_MS = 30_000;
/** A server that ignores `ping` holds up the next request for this long. */
const PING_TIMEOUT_MS = 5000;
/** Requests that change nothing, and cause no messages on the GET stream. */
const READ_ONLY = /^(?:ping|.*\/list)$/;

/**
 * Keeps a session open for a client of 2025-11-25 or earlier. Orders requests after the handshake, and repeats the
 * handshake when the server forgets the session.
 */
export class SessionKeeper {
  readonly #router: Router;
  readonly #closing = new AbortController();
  #transport: Transport;
  #session: Session;
  /**
   * Handshake steps run one at a time. A request waits for the steps queued before it; requests then run concurrently.
   */
  #steps: Promise<unknown> = Promise.resolve();
  #renewal: Promise<void> | undefined;
  /** The client's `initialize`, once it has succeeded. */
  #initializeRequest: Request | undefined;
  /** The log level and resource subscriptions, as the requests that set them. A new session needs them again. */
  readonly #settings = new Map<string, Request>();
  /** A handshake that was made before the client asked for it: the canonical params, and the server's result. */
  #early: { readonly params: string; readonly result: Json | undefined } | undefined;
  #backgroundRenewals = 0;
  #renewingInBackground = false;
  #since = 0;

  constructor(router: Router, transport: Transport) {
    this.#router = router;
    this.#transport = transport;
    this.#session = this.#newSession();
  }

  get transport(): Transport {
    return this.#transport;
  }

  get initialized(): boolean {
    return this.#initializeRequest !== undefined;
  }

  async send(pending: PendingSend): Promise<void> {
    const { request, frame: { messages: [first] } } = pending;
    if (request?.method === "initialize") return await this.#step(() => this.#initialize(pending, request));
    if (first?.kind === "notification" && first.method === INITIALIZED) {
      return await this.#step(() => this.#ready(this.#session, pending));
    }
    // The server may be waiting for a response before it ends a handshake step.
    if (first?.kind === "response") return await sendOnce(this.#session, pending);
    if (request) this.#noteSetting(pending, request);
    const readOnly = READ_ONLY.test(request?.method ?? "");
    onAnswer(pending, ({ error }) => this.#session.mayBeExpired ||= mentionsSession(error));
    for (let attempt = 1;; attempt++) {
      await this.#steps;
      if (this.#session.expired || this.#session.mayBeExpired) await this.#renew();
      const session = this.#session;
      if (!readOnly) await session.listening;
      if (pending.over) return;
      const rejection = await session.send(pending);
      if (!rejection) return;
      session.mayBeExpired ||= request !== undefined && !rejection.stale && mayMeanStale(rejection);
      if (attempt === 2) return pending.refuse(rejection);
      if (rejection.stale) continue;
      // The request may have run, so only one that changes nothing can go again, and only to a new session.
      if (readOnly && session.mayBeExpired) await this.#renew();
      if (!readOnly || this.#session === session) return pending.refuse(rejection);
    }
  }

  /** Makes the handshake that the client is expected to ask for next, and says whether the server accepted it. */
  async initializeEarly(params: JsonObject): Promise<boolean> {
    let accepted = false;
    const send = (pending: PendingSend): Promise<void> => {
      onSuccess(pending, ({ result }) => {
        accepted = true;
        this.#early = { params: canonicalJson(params), result };
      });
      return this.send(pending);
    };
    await this.#router.ask("initialize", params, send).catch(() => undefined);
    return accepted;
  }

  /** Sends a cancellation. An expired session is not renewed for it, since the request was in the old one. */
  async sendCancellation(pending: PendingSend): Promise<void> {
    if (this.#session.expired) pending.close();
    else await sendOnce(this.#session, pending);
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#session.close();
  }

  #step(work: () => Promise<void>): Promise<void> {
    const done = this.#steps.then(work);
    this.#steps = done.catch(() => undefined);
    return done;
  }

  #newSession(transport: Transport = this.#transport): Session {
    return new (transport === "sse" ? SseSession : StreamableSession)(this.#router, () => this.#renewInBackground());
  }

  #replaceSession(transport?: Transport): Session {
    this.#retire(this.#session);
    return this.#startSession(transport);
  }

  #retire(session: Session): void {
    session.close();
    this.#router.cancelServerRequests();
  }

  #startSession(transport?: Transport): Session {
    if (this.#closing.signal.aborted) throw new Error("the proxy is stopping");
    this.#since = performance.now();
    return this.#session = this.#newSession(transport);
  }

  async #initialize(pending: PendingSend, request: Request): Promise<void> {
    const early = this.#early;
    this.#early = undefined;
    if (early?.params === canonicalJson(request.params ?? null)) {
      pending.answer(makeFrame({ jsonrpc: "2.0", id: request.id, result: early.result }));
      return pending.close();
    }
    let transport = this.#transport;
    this.#initializeRequest = undefined;
    this.#settings.clear();
    onSuccess(pending, ({ result }) => {
      this.#initializeRequest = request;
      this.#transport = transport === "sse" ? "sse" : "http";
      this.#session.version = textMember(result, "protocolVersion");
    });
    const rejection = await this.#replaceSession().send(pending);
    if (
      rejection && transport === "auto" && OLD_TRANSPORT.includes(rejection.status) && !pending.isAnsweredBy(rejection)
    ) {
      transport = "sse";
      await sendOnce(this.#replaceSession("sse"), pending).catch((error) => {
        pending.fail(`${rejection.cause}; and as HTTP+SSE: ${this.#router.http.explain(error)}`);
      });
    } else if (rejection) pending.refuse(rejection);
    await pending.ended;
  }

  async #ready(session: Session, pending: PendingSend): Promise<void> {
    pending.limit(STEP_TIMEOUT_MS);
    await sendOnce(session, pending);
    if (this.#initializeRequest && !session.expired) await session.listen();
  }

  #noteSetting(pending: PendingSend, request: Request): void {
    const { method, params } = request;
    const uri = method.startsWith("resources/") ? textMember(params, "uri") : undefined;
    if (method === "logging/setLevel") onSuccess(pending, () => this.#settings.set("level", request));
    else if (method === "resources/subscribe") onSuccess(pending, () => this.#settings.set(`uri ${uri}`, request));
    else if (method === "resources/unsubscribe") onSuccess(pending, () => this.#settings.delete(`uri ${uri}`));
  }

  /** Replaces the session if the server has forgotten it. Concurrent callers share one renewal. */
  #renew(): Promise<void> {
    return this.#renewal ??= this.#step(() => this.#replay()).finally(() => this.#renewal = undefined);
  }

  async #replay(): Promise<void> {
    const old = this.#session;
    if (!old.expired && !await this.#failsCheck(old)) return;
    // A server in an outage fails the check too. Its session is kept unless the server can start a new one.
    const certain = old.expired;
    const session = certain ? this.#replaceSession() : this.#startSession();
    if (!this.#initializeRequest) return;
    const ask = ({ method, params }: Request): Promise<Response> =>
      this.#router.ask(method, isObject(params) ? params : undefined, (pending) => sendOnce(session, pending));
    try {
      const { result, error } = await ask(this.#initializeRequest);
      if (error !== undefined) throw new Error(textMember(error, "message")?.replace(/^Request failed: /, ""));
      old.expired = true;
      if (!certain) this.#retire(old);
      session.version = textMember(result, "protocolVersion");
      if (session.version !== old.version) throw new Error("the server now speaks another protocol version");
      const initialized = this.#router.open(makeFrame({ jsonrpc: "2.0", method: INITIALIZED }));
      await this.#ready(session, initialized).finally(() => initialized.close());
      for (const setting of this.#settings.values()) await ask(setting);
    } catch (error) {
      session.close();
      this.#session = old;
      if (this.#closing.signal.aborted) old.close();
      if (!old.expired) return;
      throw new Error(`the session ended, and renewing it failed: ${shorten(this.#router.http.explain(error), 600)}`);
    }
  }

  /** Pings a session that may have expired, and says whether the ping too fails as it would in a forgotten one. */
  async #failsCheck(session: Session): Promise<boolean> {
    const { mayBeExpired } = session;
    let failed = false;
    const send = async (pending: PendingSend): Promise<void> => {
      onAnswer(pending, ({ error }) => failed = mentionsSession(error));
      const rejection = await session.send(pending);
      if (!rejection) return;
      failed = rejection.stale || mayMeanStale(rejection);
      pending.close();
    };
    if (mayBeExpired && this.#initializeRequest) {
      await this.#router.ask("ping", undefined, send, PING_TIMEOUT_MS).catch(() => undefined);
    }
    session.mayBeExpired = false;
    return failed;
  }

  /** Renews a session that was lost while the client was idle, so that the server's notifications keep arriving. */
  async #renewInBackground(): Promise<void> {
    if (this.#renewingInBackground) return;
    this.#renewingInBackground = true;
    const { signal } = this.#closing;
    if (performance.now() - this.#since > STEADY_MS) this.#backgroundRenewals = 0;
    const lost = (): boolean => this.#initializeRequest !== undefined && this.#session.expired && !signal.aborted;
    while (lost()) {
      await sleep(backoffMs(undefined, this.#backgroundRenewals++), signal);
      if (lost()) await this.#renew().catch(() => undefined);
    }
    this.#renewingInBackground = false;
  }
}

async function sendOnce(session: Session, pending: PendingSend): Promise<void> {
  const rejection = await session.send(pending);
  if (rejection) pending.refuse(rejection);
}

function onAnswer(pending: PendingSend, listener: (response: Response) => void): void {
  const { deliver } = pending;
  pending.deliver = (frame: Frame) => {
    const [answer] = frame.messages;
    if (answer?.kind === "response" && !frame.local) listener(answer);
    return deliver(frame);
  };
}

function onSuccess(pending: PendingSend, listener: (response: Response) => void): void {
  onAnswer(pending, (response) => response.error === undefined && listener(response));
}
