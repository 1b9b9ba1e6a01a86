/**
 * @module
 * Makes a remote MCP server look like a local one. `HttpPeer` takes the client's frames, and sends each through
 * `Stateless` (2026-07-28) or through `SessionKeeper`, which keeps a `StreamableSession` or an `SseSession` open.
 * `Router` matches the server's messages to their requests. Every request leaves through `AuthorizedClient`, which
 * alone attaches headers, cookies and the OAuth token from `oauth/`. A call that may have run is never sent again.
 */
import { member } from "../std/json.ts";
import { type Flow, WaitCondition } from "../std/async.ts";
import { errorFrame, type Frame, makeFrame } from "../rpc/frame.ts";
import { CODE, exactIdKey, isId, type Request } from "../rpc/message.ts";
import type { Peer } from "../rpc/peer.ts";
import { probeAfterRefusal } from "./sign_in_probe.ts";
import { SessionKeeper, type Transport } from "./session_keeper.ts";
import { predictInitialize } from "./early_handshake.ts";
import { editFrame } from "../rpc/edit_frame.ts";
import type { PendingSend } from "./pending_send.ts";
import { Router, type RouterSettings } from "./router.ts";
import { statedVersion, Stateless } from "./stateless.ts";

/** Past either limit, reading from the client pauses until the server has accepted some frames. */
const MAX_UNSENT_BYTES = 8 * 1024 * 1024;
const MAX_UNSENT_FRAMES = 256;
const CANCELLED = "notifications/cancelled";
/** Requests that stay open by design, and so get no timeout. */
const LONG_LIVED: readonly unknown[] = ["subscriptions/listen", "tasks/result"];

interface HttpPeerSettings extends RouterSettings {
  readonly transport: Transport;
  /** By default a request has no deadline but the client's. */
  readonly timeoutMs?: number;
}

/**
 * A remote server as a `Peer`. A message that names its protocol version in `_meta` is sent statelessly (2026-07-28);
 * any other is sent in a session.
 */
export class HttpPeer implements Peer {
  readonly parallel = true;
  readonly #router: Router;
  readonly #sessionKeeper: SessionKeeper;
  readonly #stateless: Stateless;
  readonly #timeoutMs: number | undefined;
  readonly #room = new WaitCondition();
  readonly #stopped = Promise.withResolvers<void>();
  #receive: (frames: readonly Frame[]) => Flow = () => undefined;
  #closed: Promise<void> | undefined;
  /** The protocol version of the latest request. Stateless notifications name none, and are sent with this one. */
  #version: string | undefined;
  #probed = false;
  #unsentBytes = 0;
  #unsentFrames = 0;

  constructor(settings: HttpPeerSettings) {
    const warn = (message: string): void => this.#closed ? undefined : settings.warn(message);
    this.#router = new Router({ ...settings, warn }, (frame) => this.#closed ? undefined : this.#receive([frame]));
    this.#sessionKeeper = new SessionKeeper(this.#router, settings.transport);
    this.#stateless = new Stateless(this.#router);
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

  /** An HTTP server does not exit at the end of input, so the peer stops itself after the last answer. */
  async end(): Promise<void> {
    const answered = (): Promise<unknown> =>
      Promise.all(
        [...this.#router.pendingSends].flatMap(({ request, ended }) =>
          request?.method === "subscriptions/listen" ? [] : [ended]
        ),
      );
    // The refusal of `initialize` may wait for one more request.
    answered().then(answered).then(() => this.stop());
    await this.#room.until(() => this.#unsentFrames === 0);
  }

  stop(): void {
    this.close();
  }

  /** Stops, and resolves once the server has been told that the session is over. */
  close(): Promise<void> {
    this.#closed ??= this.#sessionKeeper.close();
    for (const pending of this.#router.pendingSends) pending.abort();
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
      const pending = isId(id) ? this.#router.find(id) : undefined;
      // `find` also matches "2" for 2, as a server may. The client's own ids are exact.
      const named = isId(id) && pending?.waiting.some((each) => exactIdKey(each) === exactIdKey(id));
      if (pending && named && !pending.over) this.#cancel(pending, frame);
      return;
    }
    const anonymous = message?.kind === "request" && message.method === "initialize" && message.id === null;
    const pending = anonymous ? this.#openUnderOwnId(frame) : this.#router.open(frame);
    if (pending.request?.method === "initialize") {
      probeAfterRefusal(pending, this.#router, (probe, version) => this.#stateless.send(probe, version));
    }
    if (message?.kind === "request") this.#version = this.#statelessVersion(pending);
    const version = this.#statelessVersion(pending) ?? (this.#sessionKeeper.initialized ? undefined : this.#version);
    this.#start(pending, this.#send(pending, version));
  }

  async #send(pending: PendingSend, version: string | undefined): Promise<void> {
    const { request } = pending;
    if (request?.method === "server/discover" && await this.#needsNoProbe(request)) {
      if (!pending.over) pending.answer(errorFrame(request.id, { code: CODE.unmapped, message: "Method not found" }));
      return pending.close();
    }
    await (version === undefined ? this.#sessionKeeper.send(pending) : this.#stateless.send(pending, version));
  }

  /** Whether the proxy answers `server/discover` itself, as a server of 2025-11-25 or earlier would. */
  async #needsNoProbe(probe: Request): Promise<boolean> {
    if (this.#sessionKeeper.transport === "sse") return true;
    const params = this.#probed || this.#sessionKeeper.initialized ? undefined : predictInitialize(probe);
    this.#probed = true;
    return params !== undefined && await this.#sessionKeeper.initializeEarly(params);
  }

  #statelessVersion({ frame }: PendingSend): string | undefined {
    return frame.batch || this.#sessionKeeper.transport === "sse" ? undefined : statedVersion(frame.messages[0]);
  }

  /** Some clients send `initialize` with a null id, which servers reject, and accept no other id in the reply. */
  #openUnderOwnId(frame: Frame): PendingSend {
    const id = this.#router.newId();
    const pending = this.#router.open(editFrame(frame, (message) => ({ ...message, id })));
    const { deliver } = pending;
    pending.deliver = (answer) => deliver(editFrame(answer, (message) => ({ ...message, id: null })));
    return pending;
  }

  #start(pending: PendingSend, work: Promise<void>): void {
    this.#router.failOnError(pending, work);
    const size = pending.frame.bytes.length;
    this.#unsentBytes += size;
    this.#unsentFrames++;
    // The relay bounds the open requests. Other messages count until the server has accepted them.
    (pending.waiting.length > 0 ? pending.sent : pending.ended).then(() => {
      this.#unsentBytes -= size;
      this.#unsentFrames--;
      this.#room.changed();
    });
    if (this.#timeoutMs === undefined || LONG_LIVED.includes(pending.request?.method)) return;
    pending.limit(this.#timeoutMs).then((late) => late && this.#cancelTimedOut(pending));
  }

  #cancelTimedOut(pending: PendingSend): void {
    const { request } = pending;
    if (!request || request.method === "initialize") return;
    const params = { requestId: request.id, reason: "The request timed out" };
    this.#cancel(pending, makeFrame({ jsonrpc: "2.0", method: CANCELLED, params }));
  }

  /** From 2026-07-28, closing a request's stream cancels it. Earlier versions need the notification to be posted. */
  #cancel(pending: PendingSend, notification: Frame): void {
    if (!pending.started || this.#statelessVersion(pending) !== undefined) return pending.abort();
    pending.end();
    const cancellation = this.#router.open(notification);
    // Sent earlier, on another connection, the cancellation could arrive before the request and be ignored.
    this.#start(cancellation, pending.sent.then(() => this.#sessionKeeper.sendCancellation(cancellation)));
  }
}
