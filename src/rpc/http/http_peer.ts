import { member } from "../../bytes/json.ts";
import { Condition } from "../../bytes/later.ts";
import { errorFrame, type Frame, makeFrame } from "../frame.ts";
import { CODE, exactIdKey, isId, type Request } from "../message.ts";
import type { Flow, Peer } from "../peer.ts";
import { Conversation, type Transport } from "./conversation.ts";
import { predictInitialize } from "./early_handshake.ts";
import { editFrame } from "./edit_frame.ts";
import type { Errand } from "./errand.ts";
import { Link, type LinkSettings } from "./link.ts";
import { statedVersion, Stateless } from "./stateless.ts";

/** Past either of these, no more is read from the client until the server has taken some. */
const MAX_UNSENT_BYTES = 8 * 1024 * 1024;
const MAX_UNSENT_FRAMES = 256;
const CANCELLED = "notifications/cancelled";
/** Requests that stay open by design. */
const PATIENT: readonly unknown[] = ["subscriptions/listen", "tasks/result"];

interface HttpPeerSettings extends LinkSettings {
  readonly transport: Transport;
  /** By default a request has no deadline but the client's. */
  readonly timeoutMs?: number;
}

/** A remote server. The era is chosen for each message, by what the message says of itself. */
export class HttpPeer implements Peer {
  readonly parallel = true;
  readonly #link: Link;
  readonly #conversation: Conversation;
  readonly #stateless: Stateless;
  readonly #timeoutMs: number | undefined;
  readonly #room = new Condition();
  readonly #stopped = Promise.withResolvers<void>();
  #receive: (frames: readonly Frame[]) => Flow = () => undefined;
  #closed: Promise<void> | undefined;
  /** The version in the latest request, for the notifications that name none. */
  #version: string | undefined;
  #probed = false;
  #unsentBytes = 0;
  #unsentFrames = 0;

  constructor(settings: HttpPeerSettings) {
    const warn = (message: string): void => this.#closed ? undefined : settings.warn(message);
    this.#link = new Link({ ...settings, warn }, (frame) => this.#closed ? undefined : this.#receive([frame]));
    this.#conversation = new Conversation(this.#link, settings.transport);
    this.#stateless = new Stateless(this.#link);
    this.#timeoutMs = settings.timeoutMs;
  }

  read(receive: (frames: readonly Frame[]) => Flow): Promise<void> {
    this.#receive = receive;
    return this.#stopped.promise;
  }

  write(frames: readonly Frame[]): Flow {
    if (this.#closed) return undefined;
    for (const frame of frames) this.#dispatch(frame);
    return this.#hasRoom() ? undefined : this.#room.until(() => this.#hasRoom());
  }

  /** An HTTP server does not leave when its input ends, so the peer stops once the last answer has come. */
  async end(): Promise<void> {
    const open = [...this.#link.errands].filter(({ request }) => request?.method !== "subscriptions/listen");
    Promise.all(open.map((errand) => errand.ended)).then(() => this.stop());
    await this.#room.until(() => this.#unsentFrames === 0);
  }

  stop(): void {
    this.close();
  }

  /** Stops, and resolves once the server has been told that the session is over. */
  close(): Promise<void> {
    this.#closed ??= this.#conversation.close();
    for (const errand of this.#link.errands) errand.abort();
    this.#stopped.resolve();
    return this.#closed;
  }

  #hasRoom(): boolean {
    return this.#unsentBytes <= MAX_UNSENT_BYTES && this.#unsentFrames <= MAX_UNSENT_FRAMES;
  }

  #dispatch(frame: Frame): void {
    const message = frame.batch ? undefined : frame.messages[0];
    if (message?.kind === "notification" && message.method === CANCELLED) {
      const id = member(message.params, "requestId");
      const errand = isId(id) ? this.#link.find(id) : undefined;
      // `find` also matches "2" for 2, as a server may. The client's own ids are exact.
      const named = isId(id) && errand?.waiting.some((each) => exactIdKey(each) === exactIdKey(id));
      if (errand && named && !errand.over) this.#cancel(errand, frame);
      return;
    }
    const anonymous = message?.kind === "request" && message.method === "initialize" && message.id === null;
    const errand = anonymous ? this.#openUnderOwnId(frame) : this.#link.open(frame);
    if (message?.kind === "request") this.#version = this.#statelessVersion(errand);
    const version = this.#statelessVersion(errand) ?? (this.#conversation.greeted ? undefined : this.#version);
    this.#start(errand, this.#send(errand, version));
  }

  async #send(errand: Errand, version: string | undefined): Promise<void> {
    const { request } = errand;
    if (request?.method === "server/discover" && await this.#needsNoProbe(request)) {
      if (!errand.over) errand.answer(errorFrame(request.id, { code: CODE.unmapped, message: "Method not found" }));
      return errand.close();
    }
    await (version === undefined ? this.#conversation.send(errand) : this.#stateless.send(errand, version));
  }

  /** Whether the proxy answers `server/discover` itself, as a server of 2025-11-25 or earlier would. */
  async #needsNoProbe(probe: Request): Promise<boolean> {
    if (this.#conversation.transport === "sse") return true;
    const params = this.#probed || this.#conversation.greeted ? undefined : predictInitialize(probe);
    this.#probed = true;
    return params !== undefined && await this.#conversation.greetEarly(params);
  }

  #statelessVersion({ frame }: Errand): string | undefined {
    return frame.batch || this.#conversation.transport === "sse" ? undefined : statedVersion(frame.messages[0]);
  }

  /** Some clients send `initialize` with a null id, which servers reject, and accept no other id in the reply. */
  #openUnderOwnId(frame: Frame): Errand {
    const id = this.#link.newId();
    const errand = this.#link.open(editFrame(frame, (message) => ({ ...message, id })));
    const { deliver } = errand;
    errand.deliver = (answer) => deliver(editFrame(answer, (message) => ({ ...message, id: null })));
    return errand;
  }

  #start(errand: Errand, work: Promise<void>): void {
    this.#link.carry(errand, work);
    const size = errand.frame.bytes.length;
    this.#unsentBytes += size;
    this.#unsentFrames++;
    // The relay bounds the open requests. Other messages count until the server has taken them.
    (errand.waiting.length > 0 ? errand.sent : errand.ended).then(() => {
      this.#unsentBytes -= size;
      this.#unsentFrames--;
      this.#room.changed();
    });
    if (this.#timeoutMs === undefined || PATIENT.includes(errand.request?.method)) return;
    errand.limit(this.#timeoutMs).then((late) => late && this.#withdraw(errand));
  }

  #withdraw(errand: Errand): void {
    const { request } = errand;
    if (!request || request.method === "initialize") return;
    const params = { requestId: request.id, reason: "The request timed out" };
    this.#cancel(errand, makeFrame({ jsonrpc: "2.0", method: CANCELLED, params }));
  }

  /** From 2026-07-28 a cancellation is the closing of the request's stream. Before, it is a message of its own. */
  #cancel(errand: Errand, notice: Frame): void {
    if (!errand.started || this.#statelessVersion(errand) !== undefined) return errand.abort();
    errand.end();
    const cancellation = this.#link.open(notice);
    // On another connection it could overtake the request, which would then run to its end.
    this.#start(cancellation, errand.sent.then(() => this.#conversation.interject(cancellation)));
  }
}
