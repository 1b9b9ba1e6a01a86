import { canonicalJson, isObject, type Json, type JsonObject, textMember } from "../../bytes/json.ts";
import { sleep } from "../../bytes/later.ts";
import { shorten } from "../../bytes/text.ts";
import { type Frame, makeFrame } from "../frame.ts";
import type { Request, Response } from "../message.ts";
import type { Errand } from "./errand.ts";
import { type Link, STEP_PATIENCE_MS } from "./link.ts";
import { mayMeanStale, mentionsSession, pauseMs, type Session } from "./session.ts";
import { SseSession } from "./sse_session.ts";
import { StreamableSession } from "./streamable_session.ts";

export type Transport = "auto" | "http" | "sse";

const INITIALIZED = "notifications/initialized";
const OLD_TRANSPORT: readonly number[] = [400, 404, 405];
/** A session that lasted this long starts the pauses between renewals afresh. */
const STEADY_MS = 30_000;
/** A server that ignores `ping` holds up the next request for this long. */
const PING_TIMEOUT_MS = 5000;
/** Requests that change nothing, and cause no messages on the GET stream. */
const READ_ONLY = /^(?:ping|.*\/list)$/;

/** Keeps a client of 2025-11-25 or earlier in a session: it orders the handshake, and repeats it when one expires. */
export class Conversation {
  readonly #link: Link;
  readonly #closing = new AbortController();
  #transport: Transport;
  #session: Session;
  /** Handshake steps run one at a time. Requests wait for those that came before them, and then run side by side. */
  #steps: Promise<unknown> = Promise.resolve();
  #renewal: Promise<void> | undefined;
  /** The client's `initialize`, once it has succeeded. */
  #greeting: Request | undefined;
  /** Requests whose effect lasts as long as a session, by what they set. */
  readonly #settings = new Map<string, Request>();
  /** A handshake that was made before the client asked for it: the canonical params, and the server's result. */
  #early: { readonly params: string; readonly result: Json | undefined } | undefined;
  #revivals = 0;
  #reviving = false;
  #since = 0;

  constructor(link: Link, transport: Transport) {
    this.#link = link;
    this.#transport = transport;
    this.#session = this.#newSession();
  }

  get transport(): Transport {
    return this.#transport;
  }

  get greeted(): boolean {
    return this.#greeting !== undefined;
  }

  async send(errand: Errand): Promise<void> {
    const { request, frame: { messages: [first] } } = errand;
    if (request?.method === "initialize") return await this.#step(() => this.#greet(errand, request));
    if (first?.kind === "notification" && first.method === INITIALIZED) {
      return await this.#step(() => this.#ready(this.#session, errand));
    }
    // The server may be waiting for a response before it ends a handshake step.
    if (first?.kind === "response") return await sendOnce(this.#session, errand);
    if (request) this.#noteSetting(errand, request);
    const readOnly = READ_ONLY.test(request?.method ?? "");
    onAnswer(errand, ({ error }) => this.#session.doubted ||= mentionsSession(error));
    for (let attempt = 1;; attempt++) {
      await this.#steps;
      if (this.#session.expired || this.#session.doubted) await this.#renew();
      const session = this.#session;
      if (!readOnly) await session.listening;
      if (errand.over) return;
      const rejection = await session.send(errand);
      if (!rejection) return;
      session.doubted ||= request !== undefined && !rejection.stale && mayMeanStale(rejection);
      if (attempt === 2) return errand.refuse(rejection);
      if (rejection.stale) continue;
      // The request may have run, so only one that changes nothing can go again, and only to a new session.
      if (readOnly && session.doubted) await this.#renew();
      if (!readOnly || this.#session === session) return errand.refuse(rejection);
    }
  }

  /** Makes the handshake that the client is expected to ask for next, and says whether the server accepted it. */
  async greetEarly(params: JsonObject): Promise<boolean> {
    let accepted = false;
    const send = (errand: Errand): Promise<void> => {
      onSuccess(errand, ({ result }) => {
        accepted = true;
        this.#early = { params: canonicalJson(params), result };
      });
      return this.send(errand);
    };
    await this.#link.ask("initialize", params, send).catch(() => undefined);
    return accepted;
  }

  /** Sends a cancellation, which means something only in the session at hand. */
  async interject(errand: Errand): Promise<void> {
    if (this.#session.expired) errand.close();
    else await sendOnce(this.#session, errand);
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
    return new (transport === "sse" ? SseSession : StreamableSession)(this.#link, () => this.#revive());
  }

  #replaceSession(transport?: Transport): Session {
    this.#retire(this.#session);
    return this.#startSession(transport);
  }

  #retire(session: Session): void {
    session.close();
    this.#link.withdrawQuestions();
  }

  #startSession(transport?: Transport): Session {
    if (this.#closing.signal.aborted) throw new Error("the proxy is stopping");
    this.#since = performance.now();
    return this.#session = this.#newSession(transport);
  }

  async #greet(errand: Errand, request: Request): Promise<void> {
    const early = this.#early;
    this.#early = undefined;
    if (early?.params === canonicalJson(request.params ?? null)) {
      errand.answer(makeFrame({ jsonrpc: "2.0", id: request.id, result: early.result }));
      return errand.close();
    }
    let transport = this.#transport;
    this.#greeting = undefined;
    this.#settings.clear();
    onSuccess(errand, ({ result }) => {
      this.#greeting = request;
      this.#transport = transport === "sse" ? "sse" : "http";
      this.#session.version = textMember(result, "protocolVersion");
    });
    const rejection = await this.#replaceSession().send(errand);
    if (
      rejection && transport === "auto" && OLD_TRANSPORT.includes(rejection.status) && !errand.isAnsweredBy(rejection)
    ) {
      transport = "sse";
      await sendOnce(this.#replaceSession("sse"), errand).catch((error) => {
        errand.fail(`${rejection.cause}; and as HTTP+SSE: ${this.#link.origin.explain(error)}`);
      });
    } else if (rejection) errand.refuse(rejection);
    await errand.ended;
  }

  async #ready(session: Session, errand: Errand): Promise<void> {
    errand.limit(STEP_PATIENCE_MS);
    await sendOnce(session, errand);
    if (this.#greeting && !session.expired) await session.listen();
  }

  #noteSetting(errand: Errand, request: Request): void {
    const { method, params } = request;
    const uri = method.startsWith("resources/") ? textMember(params, "uri") : undefined;
    if (method === "logging/setLevel") onSuccess(errand, () => this.#settings.set("level", request));
    else if (method === "resources/subscribe") onSuccess(errand, () => this.#settings.set(`uri ${uri}`, request));
    else if (method === "resources/unsubscribe") onSuccess(errand, () => this.#settings.delete(`uri ${uri}`));
  }

  /** Replaces the session if the server has forgotten it. Concurrent callers share one renewal. */
  #renew(): Promise<void> {
    return this.#renewal ??= this.#step(() => this.#replay()).finally(() => this.#renewal = undefined);
  }

  async #replay(): Promise<void> {
    const old = this.#session;
    if (!old.expired && !await this.#failsCheck(old)) return;
    // A server in trouble fails the check too. Its session is kept unless the server can start a new one.
    const certain = old.expired;
    const session = certain ? this.#replaceSession() : this.#startSession();
    if (!this.#greeting) return;
    const ask = ({ method, params }: Request): Promise<Response> =>
      this.#link.ask(method, isObject(params) ? params : undefined, (errand) => sendOnce(session, errand));
    try {
      const { result, error } = await ask(this.#greeting);
      if (error !== undefined) throw new Error(textMember(error, "message")?.replace(/^Request failed: /, ""));
      old.expired = true;
      if (!certain) this.#retire(old);
      session.version = textMember(result, "protocolVersion");
      if (session.version !== old.version) throw new Error("the server now speaks another protocol version");
      const initialized = this.#link.open(makeFrame({ jsonrpc: "2.0", method: INITIALIZED }));
      await this.#ready(session, initialized).finally(() => initialized.close());
      for (const setting of this.#settings.values()) await ask(setting);
    } catch (error) {
      session.close();
      this.#session = old;
      if (this.#closing.signal.aborted) old.close();
      if (!old.expired) return;
      throw new Error(`the session ended, and renewing it failed: ${shorten(this.#link.origin.explain(error), 600)}`);
    }
  }

  /** Pings a doubted session, and says whether the ping too fails as it would in a forgotten one. */
  async #failsCheck(session: Session): Promise<boolean> {
    const { doubted } = session;
    let failed = false;
    const send = async (errand: Errand): Promise<void> => {
      onAnswer(errand, ({ error }) => failed = mentionsSession(error));
      const rejection = await session.send(errand);
      if (!rejection) return;
      failed = rejection.stale || mayMeanStale(rejection);
      errand.close();
    };
    if (doubted && this.#greeting) {
      await this.#link.ask("ping", undefined, send, PING_TIMEOUT_MS).catch(() => undefined);
    }
    session.doubted = false;
    return failed;
  }

  /** Renews a session that was lost while the client was quiet, so that the server's notifications go on. */
  async #revive(): Promise<void> {
    if (this.#reviving) return;
    this.#reviving = true;
    const { signal } = this.#closing;
    if (performance.now() - this.#since > STEADY_MS) this.#revivals = 0;
    const lost = (): boolean => this.#greeting !== undefined && this.#session.expired && !signal.aborted;
    while (lost()) {
      await sleep(pauseMs(undefined, this.#revivals++), signal);
      if (lost()) await this.#renew().catch(() => undefined);
    }
    this.#reviving = false;
  }
}

async function sendOnce(session: Session, errand: Errand): Promise<void> {
  const rejection = await session.send(errand);
  if (rejection) errand.refuse(rejection);
}

function onAnswer(errand: Errand, listener: (response: Response) => void): void {
  const { deliver } = errand;
  errand.deliver = (frame: Frame) => {
    const [answer] = frame.messages;
    if (answer?.kind === "response" && !frame.local) listener(answer);
    return deliver(frame);
  };
}

function onSuccess(errand: Errand, listener: (response: Response) => void): void {
  onAnswer(errand, (response) => response.error === undefined && listener(response));
}
