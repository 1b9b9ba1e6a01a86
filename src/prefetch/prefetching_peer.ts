import { type Json, member } from "../std/json.ts";
import { type Frame, type InvalidLine, makeFrame } from "../rpc/frame.ts";
import { exactIdKey, isId, type Message, type Request, type Response } from "../rpc/message.ts";
import { OwnRequests } from "../rpc/own_requests.ts";
import type { Peer } from "../rpc/peer.ts";
import { Eligibility } from "./eligibility.ts";
import { Fetcher, type Govern } from "./fetcher.ts";
import { type MemorySettings, PatternStore } from "./pattern_store.ts";
import type { Fetch } from "./cache.ts";
import { finalResult, keyOf, type PlainCall, toPlainCall, Traffic } from "./traffic.ts";
import type { Flow } from "../std/async.ts";

interface PrefetchSettings extends MemorySettings {
  readonly tools: ReadonlySet<string>;
  readonly ttlMs: number;
  readonly govern: Govern;
}

const CHANGES = /^notifications\/(?:tools\/list_changed|resources\/list_changed|resources\/updated|tasks.*)$/;

/**
 * A server that has sometimes been asked already. It stands behind the gate: each call that reaches it is allowed and has
 * its row, and it either forwards that call or answers it from a prefetch.
 */
export class PrefetchingPeer implements Peer {
  readonly #server: Peer;
  readonly #own: OwnRequests;
  readonly #eligibility: Eligibility;
  readonly #traffic = new Traffic((tool) => this.#eligibility.isRead(tool));
  readonly #memory: PatternStore;
  readonly #fetcher: Fetcher;
  #receive: ((frames: readonly (Frame | InvalidLine)[]) => Flow) | undefined;

  constructor(server: Peer, settings: PrefetchSettings) {
    this.#server = server;
    this.#own = new OwnRequests((frame) => void server.write([frame]));
    this.#eligibility = new Eligibility(settings.tools, settings.warn);
    this.#memory = new PatternStore(settings);
    this.#fetcher = new Fetcher({
      ...settings,
      parallel: server.parallel === true,
      own: this.#own,
      traffic: this.#traffic,
      eligibility: this.#eligibility,
      settle: (fetch, result) => this.#settle(fetch, result),
    });
  }

  async read(receive: (frames: readonly (Frame | InvalidLine)[]) => Flow): Promise<void> {
    this.#receive = receive;
    await this.#server.read((items) => {
      const theirs = items.filter((item) => !this.#own.claims(item));
      const flow = theirs.length > 0 ? receive(theirs) : undefined;
      for (const item of theirs) this.#fromServer(item);
      return flow;
    });
    this.#own.end();
    this.#fetcher.stop();
    await this.#fetcher.finished();
    this.#receive = undefined;
    this.#memory.save();
  }

  write(frames: readonly Frame[]): Flow {
    let flow: Flow;
    for (const frame of frames) {
      const [first] = frame.messages;
      const call = !frame.batch && first?.kind === "request" ? toPlainCall(first) : undefined;
      const read = call && this.#eligibility.isRead(call.tool) ? call : undefined;
      const fetch = read && this.#fetcher.cache.take(keyOf(read));
      if (read) this.#fetcher.overtaken();
      if (!fetch) flow = this.#forward(frame) ?? flow;
      if (read) this.#learn(read);
      if (fetch && first?.kind === "request") flow = this.#use(fetch, frame, first) ?? flow;
    }
    return flow;
  }

  async end(): Promise<void> {
    this.#fetcher.stop();
    // Only prefetches that calls have joined are left. If one fails, its call must still be able to reach the server.
    await this.#fetcher.finished();
    await this.#server.end();
  }

  stop(): void {
    this.#server.stop();
  }

  #forward(frame: Frame): Flow {
    for (const message of frame.messages) this.#fromClient(message);
    return this.#server.write([frame]);
  }

  #fromClient(message: Message): void {
    if (message.kind === "request") {
      if (this.#traffic.sent(message)) this.#fetcher.dropAll();
    } else if (message.kind === "response" || message.method !== "notifications/cancelled") {
      // Its roots, or what the server asked of it, may change what the server says from here on.
      this.#fetcher.dropAll();
    } else {
      const id = member(message.params, "requestId");
      if (!isId(id)) return;
      this.#traffic.cancelled(id, performance.now());
      for (const fetch of this.#fetcher.flying) {
        if (!fetch.joined || exactIdKey(fetch.joined.request.id) !== exactIdKey(id)) continue;
        fetch.joined = undefined;
        this.#fetcher.cancel(fetch);
      }
    }
  }

  #fromServer(item: Frame | InvalidLine): void {
    if (item.kind === "invalid") return;
    for (const message of item.messages) {
      if (message.kind === "response") this.#answered(message, item.local ? undefined : message);
      else if (message.kind === "request") {
        if (message.method === "ping" || this.#fetcher.flying.length === 0) continue;
        this.#fetcher.stop("the server asked the client something during a prefetch");
      } else if (CHANGES.test(message.method)) {
        if (message.method === "notifications/tools/list_changed") this.#eligibility.forget();
        this.#fetcher.dropAll();
      }
    }
  }

  #answered({ id }: Response, response: Response | undefined): void {
    const { call } = this.#traffic.answered(id, response, performance.now()) ?? {};
    const result = response && finalResult(response);
    if (call && result !== undefined) this.#completed(call, result);
    else this.#fetcher.pump();
  }

  #learn(call: PlainCall): void {
    this.#memory.predictor.learn(call, Date.now());
    this.#memory.changed();
  }

  #completed(call: PlainCall, result: Json): void {
    this.#fetcher.want(this.#memory.predictor.predict(call, result, Date.now()), call.meta);
    this.#memory.changed();
  }

  #use(fetch: Fetch, frame: Frame, request: Request): Flow {
    fetch.joined = { frame, request, at: performance.now() };
    return fetch.arrival && this.#settle(fetch, fetch.arrival.result);
  }

  /** Answers the call that has joined a prefetch, or sends it after all if the prefetch failed. */
  #settle(fetch: Fetch, result: Json | undefined): Flow {
    const { joined, auditId, sentAt, arrival } = fetch;
    if (!joined) return undefined;
    if (result === undefined) return this.#forward(joined.frame);
    const served = { auditId, savedMs: Math.round((arrival?.at ?? joined.at) - sentAt) };
    const { id, serial } = joined.request;
    const reply: Response = { kind: "response", id, result, error: undefined, answers: serial };
    const flow = this.#receive?.([{ ...makeFrame({ jsonrpc: "2.0", id, result }), messages: [reply], served }]);
    const call = toPlainCall(joined.request);
    if (call) this.#completed(call, result);
    return flow;
  }
}
