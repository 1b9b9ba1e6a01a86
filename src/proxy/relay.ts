import { member } from "../bytes/json.ts";
import { Jobs, within } from "../bytes/later.ts";
import { errorFrame, type Flaw, type Frame } from "../rpc/frame.ts";
import { filterTools } from "../rpc/list_tools.ts";
import { isId, type Message, type Request, requestFailed, type RpcError } from "../rpc/message.ts";
import { OwnRequests } from "../rpc/own_requests.ts";
import type { Flow, Peer } from "../rpc/peer.ts";
import { governCall, type Line, type Stations } from "./call.ts";
import { type Exchange, InFlight } from "./in_flight.ts";
import { Outbox } from "./outbox.ts";
import { describeNoise, replyToFlaw, requestsIn, soleId, unaccountable } from "./replies.ts";

export const DEFAULT_DRAIN_MS = 10_000;
/** How long a server gets for each step of an orderly stop. */
const GRACE_MS = 2000;
const SERVER_STOPPED = requestFailed("the server stopped before it answered");

interface RelaySettings {
  readonly client: Peer;
  readonly server: Peer;
  /** Without them the relay is a plain bridge: it keeps the rules of the wire, and governs nothing. */
  readonly stations?: Stations;
  /** After the client's end of input, how long to wait for the next open request to be answered. */
  readonly drainMs: number;
  readonly warn: (message: string) => void;
}

/** Carries frames in both directions, sends each `tools/call` on its way, and stops in order. */
export class Relay {
  readonly #settings: RelaySettings;
  readonly #inFlight = new InFlight();
  readonly #outbox: Outbox;
  readonly #own = new OwnRequests((frame) => this.#outbox.sendAhead(frame));
  readonly #line: Line = { askServer: this.#own.ask, tellClient: (frame) => this.#reply(frame) };
  readonly #calls = new Jobs();
  /** Set while the client is behind with replies of our own. */
  #ownReplies: Flow;
  /** The last time that the client held back the server's output. */
  #slowClient: Flow;
  #serverGone = false;

  constructor(settings: RelaySettings) {
    this.#settings = { ...settings, server: settings.stations?.around(settings.server) ?? settings.server };
    this.#outbox = new Outbox(this.#settings.server);
  }

  /** Resolves when the server has gone, every request has its answer, and every row is with the log. */
  async run(): Promise<void> {
    const { client, server, stations } = this.#settings;
    const serverGone = server.read((frames) => this.#fromServer(frames));
    client.read((frames) => this.#fromClient(frames)).then(() => this.#windDown(serverGone));
    await serverGone;
    this.#serverGone = true;
    client.stop();
    this.#own.end();
    this.#abandon(this.#inFlight.all(), SERVER_STOPPED);
    await this.#calls.finished();
    await stations?.results.finished();
  }

  #fromClient(frames: readonly (Frame | Flaw)[], start = 0): Flow {
    for (let at = start; at < frames.length; at++) {
      const frame = frames[at];
      if (frame === undefined) continue;
      const first = frame.kind === "frame" ? frame.messages.find((message) => message.kind === "request") : undefined;
      if (first && !this.#inFlight.hasRoomFor(first)) {
        return this.#inFlight.until(() => this.#inFlight.hasRoomFor(first)).then(() => this.#fromClient(frames, at));
      }
      const flaw = frame.kind === "flaw" ? frame : unaccountable(frame, this.#inFlight);
      if (flaw) this.#reject(flaw);
      else if (frame.kind === "frame") this.#accept(frame, first);
    }
    const ownReplies = this.#ownReplies;
    this.#ownReplies = undefined;
    return ownReplies?.then(() => this.#outbox.flow()) ?? this.#outbox.flow();
  }

  #accept(frame: Frame, request: Request | undefined): void {
    const { stations } = this.#settings;
    if (this.#serverGone) {
      for (const { id } of requestsIn(frame)) this.#reply(errorFrame(id, SERVER_STOPPED));
    } else if (stations && request?.method === "tools/call") {
      // Registered before the first await, so that its cancellation finds it.
      const open = {
        request,
        exchange: this.#inFlight.open(request),
        place: this.#outbox.reserve(frame),
        line: this.#line,
      };
      this.#calls.add(
        governCall(open, stations).then((error) => {
          open.place.standAside();
          if (error && this.#inFlight.end(open.exchange, { kind: "refused" })) {
            this.#reply(errorFrame(request.id, error));
          }
        }),
      );
    } else {
      for (const message of frame.messages) this.#noteFromClient(message);
      this.#outbox.send(frame);
    }
  }

  #noteFromClient(message: Message): void {
    if (message.kind === "request") {
      this.#inFlight.open(message).forwarded = true;
      if (message.method === "initialize") this.#settings.stations?.executions.greet(message.params);
    } else if (message.kind === "notification" && message.method === "notifications/cancelled") {
      const id = member(message.params, "requestId");
      const exchange = isId(id) ? this.#inFlight.get(id) : undefined;
      if (exchange) this.#inFlight.end(exchange, { kind: "cancelled" });
    }
  }

  #reject(flaw: Flaw): void {
    this.#settings.warn(`a line from the client was not forwarded. ${flaw.error.message}`);
    const reply = replyToFlaw(flaw);
    if (reply) this.#reply(reply);
    const id = soleId(flaw.ids);
    if (flaw.role === "response" && id !== null) this.#outbox.send(errorFrame(id, requestFailed(flaw.error.message)));
  }

  #reply(frame: Frame): void {
    this.#ownReplies = this.#settings.client.write([frame]);
  }

  #fromServer(received: readonly (Frame | Flaw)[]): Flow {
    const frames: Frame[] = [];
    for (const item of received) {
      if (this.#own.claims(item)) continue;
      const frame = item.kind === "frame" ? this.#screen(item) : this.#standIn(item);
      if (frame) frames.push(frame);
    }
    // The client gets its replies first. Their rows are made while it reads them.
    const flow = frames.length > 0 ? this.#settings.client.write(frames) : undefined;
    for (const frame of frames) for (const message of frame.messages) this.#noteFromServer(message, frame);
    this.#slowClient = flow;
    return flow;
  }

  #screen(frame: Frame): Frame {
    const { stations } = this.#settings;
    if (!stations) return frame;
    let lists = false;
    for (const message of frame.messages) {
      if (message.kind === "response") lists ||= member(message.result, "tools") !== undefined;
      else if (message.method === "notifications/tools/list_changed") stations.pins.forget();
    }
    return lists ? filterTools(frame, ({ id }) => !this.#inFlight.get(id)?.isCall, stations.listed) : frame;
  }

  #noteFromServer(message: Message, { local, served }: Frame): void {
    const results = this.#settings.stations?.results;
    if (message.kind === "response") {
      const exchange = this.#inFlight.get(message.id);
      if (!local) results?.sawResponse(message, exchange);
      if (!exchange?.forwarded) return;
      this.#inFlight.end(exchange, local ? { kind: "lost" } : { kind: "answered", response: message, served });
    } else if (message.kind === "notification") results?.sawNotification(message);
  }

  /** Reports a server's line that cannot be forwarded, and tells whoever waits for it. */
  #standIn(flaw: Flaw): Frame | undefined {
    this.#settings.warn(describeNoise(flaw));
    const id = soleId(flaw.ids);
    if (id === null) return undefined;
    if (flaw.role === "request" && flaw.bytes === undefined) this.#outbox.send(errorFrame(id, flaw.error));
    if (flaw.role !== "response" || !this.#inFlight.get(id)?.forwarded) return undefined;
    return errorFrame(id, requestFailed(`the server's reply was dropped. ${flaw.error.message}`));
  }

  #abandon(exchanges: readonly Exchange[], error: RpcError): void {
    for (const exchange of exchanges) {
      while (this.#inFlight.end(exchange, { kind: "lost" })) {
        if (awaitsAnswer(exchange)) this.#reply(errorFrame(exchange.id, error));
      }
    }
  }

  /** The client's end of input closes one direction only: what it asked for still gets its answers. */
  async #windDown(serverGone: Promise<void>): Promise<void> {
    const { server, drainMs } = this.#settings;
    if (this.#serverGone) return;
    if (!await within(drainMs, this.#calls.finished())) {
      const held = this.#inFlight.all().filter((exchange) => !exchange.forwarded);
      this.#abandon(held, requestFailed("the client's input ended before the call could go on"));
      await this.#calls.finished();
    }
    await this.#outbox.emptied();
    // Some servers drop their work at the end of their input, so it stays open a little longer.
    await this.#answers(Math.min(GRACE_MS, drainMs));
    server.end();
    await this.#answers(drainMs);
    if (!await within(GRACE_MS, serverGone)) server.stop();
  }

  /** Waits for the open requests, until `patienceMs` pass in which none ends and the client is not the one that lags. */
  async #answers(patienceMs: number): Promise<void> {
    const answered = this.#inFlight.until(() => !this.#inFlight.all().some(awaitsAnswer));
    for (let before = this.#inFlight.size; !await within(patienceMs, answered); before = this.#inFlight.size) {
      const slowClient = this.#slowClient;
      this.#slowClient = undefined;
      if (slowClient) await slowClient;
      else if (this.#inFlight.size === before) return;
    }
  }
}

/** A subscription stays open by design. */
function awaitsAnswer({ method }: Exchange): boolean {
  return method !== "subscriptions/listen";
}
