/**
 * Carries MCP traffic between a client and a server. `Relay` hands each call to `governCall`, and passes everything
 * else on. `outbox.ts` keeps the client's messages in order while a call waits for its row, `in_flight.ts` tracks open
 * requests, and `screen_frame.ts` sees each of the server's frames before the client does.
 *
 * @module
 */

import { member } from "../std/json.ts";
import { type Flow, Jobs, within } from "../std/async.ts";
import { errorFrame, type Frame, type InvalidLine, keepMessages } from "../rpc/frame.ts";
import { isId, type Message, type Request, requestFailed, type RpcError } from "../rpc/message.ts";
import { OwnRequests } from "../rpc/own_requests.ts";
import type { Peer } from "../rpc/peer.ts";
import { ReplyMatcher } from "../rpc/reply_matcher.ts";
import { governCall, recordInvalid } from "../call/govern.ts";
import { type Exchange, InFlight, isSubscription } from "./in_flight.ts";
import { Outbox } from "./outbox.ts";
import { Progress } from "./progress.ts";
import { describeNoise, isStateless, replyToInvalid, requestsIn, soleId, unaccountable } from "./replies.ts";
import type { Pipeline } from "../call/pipeline.ts";
import { isGoverned, readCall } from "../call/read_call.ts";
import { screenFrame } from "./screen_frame.ts";

export const DEFAULT_DRAIN_MS = 10_000;
/** How long a server gets for each step of an orderly stop. */
const GRACE_MS = 2000;
/** About how much memory a parsed JSON value takes, besides its text. */
const BYTES_PER_VALUE = 64;
const SERVER_STOPPED = requestFailed("the server stopped before it answered");

interface RelaySettings {
  readonly client: Peer;
  readonly server: Peer;
  /** Without it the relay is a plain bridge: it keeps the rules of the wire, and governs nothing. */
  readonly pipeline?: Pipeline;
  /** After the client's end of input, how long to wait for the next open request to be answered. */
  readonly drainMs: number;
  readonly warn: (message: string) => void;
}

/** Carries frames in both directions, has each call governed, and stops in order. */
export class Relay {
  readonly #settings: RelaySettings;
  readonly #inFlight = new InFlight((method) => isGoverned(this.#settings.pipeline?.policy(), method));
  readonly #outbox: Outbox;
  readonly #own = new OwnRequests((frame) => this.#outbox.sendAhead(frame));
  readonly #progress = new Progress();
  readonly #calls = new Jobs();
  /** Set while the client is behind with replies of our own. */
  #ownReplies: Flow;
  /** The last time that the client held back the server's output. */
  #slowClient: Flow;
  #serverGone = false;
  #statelessClient = false;

  constructor(settings: RelaySettings) {
    const server = new ReplyMatcher(settings.server);
    this.#settings = { ...settings, server: settings.pipeline?.around(server) ?? server };
    this.#outbox = new Outbox(this.#settings.server);
  }

  /** Resolves when the server has gone, every request has its answer, and every row is with the log. */
  async run(): Promise<void> {
    const { client, server, pipeline } = this.#settings;
    const serverGone = server.read((frames) => this.#fromServer(frames));
    client.read((frames) => this.#fromClient(frames)).then(() => this.#windDown(serverGone));
    await serverGone;
    this.#serverGone = true;
    client.stop();
    this.#own.end();
    this.#abandon(this.#inFlight.all(), SERVER_STOPPED);
    await this.#calls.finished();
    await pipeline?.results.finished();
  }

  /**
   * For a proxy that may be killed soon: writes the last row of every open call, as if the server had gone. A reply that
   * still comes reaches the client, and gets a row of its own.
   */
  async recordOpenCalls(): Promise<void> {
    for (const exchange of this.#inFlight.all()) {
      if (!exchange.forwarded) this.#abandon([exchange], requestFailed("the proxy was stopped before the call ran"));
      else if (exchange.isCall) exchange.finish({ kind: "lost" });
    }
    await this.#calls.finished();
    await this.#settings.pipeline?.results.finished();
  }

  #fromClient(frames: readonly (Frame | InvalidLine)[], start = 0): Flow {
    for (let at = start; at < frames.length; at++) {
      const frame = frames[at];
      if (frame === undefined) continue;
      const first = frame.kind === "frame" ? frame.messages.find((message) => message.kind === "request") : undefined;
      if (first && !this.#inFlight.hasRoomFor(first)) {
        return this.#inFlight.until(() => this.#inFlight.hasRoomFor(first)).then(() => this.#fromClient(frames, at));
      }
      if (frame.kind === "invalid") {
        this.#reject(frame);
        continue;
      }
      if (first) this.#statelessClient = isStateless(first);
      const invalid = unaccountable(frame, this.#inFlight);
      if (invalid) return this.#refuse(frame, invalid).then(() => this.#fromClient(frames, at + 1));
      this.#accept(frame, first);
    }
    const ownReplies = this.#ownReplies;
    this.#ownReplies = undefined;
    return ownReplies?.then(() => this.#outbox.flow()) ?? this.#outbox.flow();
  }

  #accept(frame: Frame, request: Request | undefined): void {
    const { pipeline } = this.#settings;
    if (this.#serverGone) {
      for (const { id } of requestsIn(frame)) this.#reply(errorFrame(id, SERVER_STOPPED));
    } else if (pipeline && request && this.#inFlight.isCall(request.method)) {
      this.#calls.add(this.#govern(frame, request, pipeline));
    } else {
      for (const message of frame.messages) this.#noteFromClient(message);
      this.#outbox.send(frame);
    }
  }

  async #govern(frame: Frame, request: Request, pipeline: Pipeline): Promise<void> {
    // Registered before the first await, so that the call's cancellation finds it.
    const exchange = this.#inFlight.open(request);
    const place = this.#outbox.reserve(frame);
    const read = readCall(request.method, request.params);
    const error = "code" in read ? await recordInvalid(request, read, pipeline) : await governCall({
      ...read,
      size: frame.bytes.length + BYTES_PER_VALUE * (frame.values ?? 0),
      lifetime: exchange,
      place,
      askServer: this.#own.ask,
      reportWaiting: () => exchange.ending ? undefined : this.#reply(this.#progress.waiting(read.meta)),
      forward(): void {
        exchange.forwarded = true;
        place.send();
      },
    }, pipeline);
    place.standAside();
    if (error && this.#inFlight.end(exchange, "refused")) this.#reply(errorFrame(request.id, error));
  }

  #noteFromClient(message: Message): void {
    if (message.kind === "request") {
      this.#inFlight.open(message).forwarded = true;
      if (message.method === "initialize") this.#settings.pipeline?.executions.greet(message.params);
      else this.#settings.pipeline?.results.sawRequest(message);
    } else if (message.kind === "notification" && message.method === "notifications/cancelled") {
      const id = member(message.params, "requestId");
      const exchange = isId(id) ? this.#inFlight.get(id) : undefined;
      if (exchange) this.#inFlight.end(exchange, "cancelled");
    }
  }

  /** Rejects a frame that could be read, after giving each call in it a row. */
  #refuse({ messages }: Frame, invalid: InvalidLine): Promise<void> {
    const { pipeline } = this.#settings;
    const rows = messages.map((message) =>
      message.kind !== "response" && this.#inFlight.isCall(message.method) && pipeline &&
      recordInvalid(message, invalid.error, pipeline)
    );
    const refused = Promise.all(rows).then(() => this.#reject(invalid));
    this.#calls.add(refused);
    return refused;
  }

  #reject(invalid: InvalidLine): void {
    this.#settings.warn(`a line from the client was not forwarded. ${invalid.error.message}`);
    this.#reply(replyToInvalid(invalid, this.#statelessClient));
    const id = soleId(invalid.ids);
    if (invalid.role === "response" && id !== null) {
      this.#outbox.send(errorFrame(id, requestFailed(invalid.error.message)));
    }
  }

  #reply(frame: Frame | undefined): void {
    if (frame) this.#ownReplies = this.#settings.client.write([frame]);
  }

  #fromServer(received: readonly (Frame | InvalidLine)[]): Flow {
    const { pipeline } = this.#settings;
    const frames: Frame[] = [];
    const afterwards: (() => void)[] = [];
    for (const item of received) {
      if (item.kind === "invalid") this.#dropNoise(item);
      else if (!this.#own.claims(item)) {
        const screened = pipeline
          ? this.#progress.keepRising(screenFrame(item, pipeline, this.#inFlight, afterwards))
          : item;
        const wanted = item.messages.map((message) => this.#route(message, item, afterwards));
        if (wanted.includes(true)) frames.push(wanted.includes(false) ? keepMessages(screened, wanted) : screened);
      }
    }
    // The client gets its replies first. Their rows are made while it reads them.
    const flow = frames.length > 0 ? this.#settings.client.write(frames) : undefined;
    for (const record of afterwards) record();
    this.#slowClient = flow;
    return flow;
  }

  /** Says whether the client should get a server's message, and adds to `afterwards` what the log should learn of it. */
  #route(message: Message, { local, served }: Frame, afterwards: (() => void)[]): boolean {
    const results = this.#settings.pipeline?.results;
    if (message.kind !== "response") return true;
    const open = this.#inFlight.answeredBy(message);
    if (local) return open ? this.#inFlight.end(open, "lost") : message.answers === undefined;
    const exchange = open ?? this.#inFlight.takeAnsweredLateBy(message);
    if (exchange) {
      afterwards.push(() => {
        exchange.answer(message, served);
        results?.sawResponse(message, exchange);
      });
    }
    if (open) return this.#inFlight.close(open);
    // The client has had our error in its place, or would take it for the reply to a newer request.
    return exchange?.ending?.kind !== "lost" && !this.#inFlight.has(message.id);
  }

  /** Reports a server's line that cannot be forwarded. A server whose request was too large is told so. */
  #dropNoise(invalid: InvalidLine): void {
    this.#settings.warn(describeNoise(invalid));
    const id = soleId(invalid.ids);
    if (invalid.role === "request" && invalid.bytes === undefined && id !== null) {
      this.#outbox.send(errorFrame(id, invalid.error));
    }
  }

  #abandon(exchanges: readonly Exchange[], error: RpcError): void {
    for (const exchange of exchanges) {
      if (this.#inFlight.end(exchange, "lost") && !isSubscription(exchange)) {
        this.#reply(errorFrame(exchange.id, error));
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
    const answered = this.#inFlight.until(() => this.#inFlight.awaited === 0);
    for (let before = this.#inFlight.awaited; !await within(patienceMs, answered); before = this.#inFlight.awaited) {
      const slowClient = this.#slowClient;
      this.#slowClient = undefined;
      if (slowClient) await slowClient;
      else if (this.#inFlight.awaited === before) return;
    }
  }
}
