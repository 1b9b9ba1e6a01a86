import type { JsonObject } from "../std/json.ts";
import { within } from "../std/async.ts";
import { type Frame, type InvalidLine, makeFrame } from "./frame.ts";
import type { Ask } from "./list_tools.ts";
import type { Id, Response } from "./message.ts";

/** The client's later messages may be waiting behind a request of ours. */
const PATIENCE_MS = 10_000;

/**
 * Requests that the proxy itself sends into a client's conversation. Their ids cannot clash with the client's, and
 * `ReplyMatcher` replaces them with ids that suit the server.
 */
export class OwnRequests {
  readonly #send: (frame: Frame) => void;
  readonly #prefix = `warlog-${crypto.randomUUID()}-`;
  readonly #waiting = new Map<Id, (response: Response | undefined) => void>();
  #sent = 0;
  #ended = false;

  constructor(send: (frame: Frame) => void) {
    this.#send = send;
  }

  /** The answer is undefined if the server gave none that can be used. */
  start(method: string, params: JsonObject): { readonly id: string; readonly answer: Promise<Response | undefined> } {
    const id = `${this.#prefix}${++this.#sent}`;
    if (this.#ended) return { id, answer: Promise.resolve(undefined) };
    const answer = new Promise<Response | undefined>((resolve) => this.#waiting.set(id, resolve));
    this.#send({ ...makeFrame({ jsonrpc: "2.0", id, method, params }), own: true });
    return { id, answer };
  }

  readonly ask: Ask = async (method, params) => {
    const { id, answer } = this.start(method, params);
    if (!await within(PATIENCE_MS, answer)) this.cancel(id);
    const response = await answer;
    if (!response) throw new Error(`the server gave no answer to ${method}`);
    return response;
  };

  cancel(id: string): void {
    if (!this.#settle(id, undefined)) return;
    this.#send(makeFrame({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } }));
  }

  /** Takes what answers a request of ours, even late. The client must never see that. */
  claims(item: Frame | InvalidLine): boolean {
    const message = this.#sent > 0 && item.kind === "frame" && !item.batch ? item.messages[0] : undefined;
    if (message?.kind !== "response" || typeof message.id !== "string" || !message.id.startsWith(this.#prefix)) {
      return false;
    }
    this.#settle(message.id, item.kind === "frame" && item.local ? undefined : message);
    return true;
  }

  /** The server has gone. */
  end(): void {
    this.#ended = true;
    for (const id of this.#waiting.keys()) this.#settle(id, undefined);
  }

  #settle(id: Id, response: Response | undefined): boolean {
    this.#waiting.get(id)?.(response);
    return this.#waiting.delete(id);
  }
}
