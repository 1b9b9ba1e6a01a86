import { isObject, type JsonObject, member } from "../std/json.ts";
import { errorFrame, type Frame, type InvalidLine } from "./frame.ts";
import { editFrame } from "./edit_frame.ts";
import { exactIdKey, type Id, idKey, isId, type Message, type Request, requestFailed } from "./message.ts";
import type { Peer } from "./peer.ts";
import type { Flow } from "../std/async.ts";

/** Substitute ids lie at the top of the 32-bit range, which every server can hold. */
const FIRST_SUBSTITUTE = 2_000_000_000;
const SUBSTITUTES = 2 ** 31 - FIRST_SUBSTITUTE;
/** The most requests that are remembered after their sender stopped waiting for them. */
const MAX_ABANDONED = 16_384;
/** A broken reply may be a debug copy of the real one. The real one gets this long to follow. */
const REAL_REPLY_MS = 1000;
const SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId";

/** A request that the server may still answer. */
interface Outstanding {
  readonly serial: number;
  /** The id that its sender gave it. */
  readonly id: Id;
  /** The id that the server got. */
  readonly serverId: Id;
  /** Set from a broken reply until `error` is delivered in its place. */
  broken?: { readonly timer: ReturnType<typeof setTimeout>; readonly error: Frame };
}

type Edit = ((message: JsonObject) => JsonObject) | undefined;

/**
 * Wraps a server, and marks each of its replies with the request that it answers.
 *
 * A server may answer a cancelled request, round a long id, or turn `2` into `"2"`. So a request whose id the server
 * could confuse with that of another outstanding request is sent under a substitute id, and its reply gets the original
 * id back. Every other frame keeps its bytes.
 */
export class ReplyMatcher implements Peer {
  readonly parallel: boolean | undefined;
  readonly #server: Peer;
  /** By the `idKey` of the id that the server got. */
  readonly #outstanding = new Map<string, Outstanding>();
  /** The requests that have a substitute id and are still awaited, by the `exactIdKey` of their own id. */
  readonly #substituted = new Map<string, Outstanding>();
  /** Oldest first. */
  readonly #abandoned = new Set<Outstanding>();
  /** An outstanding request with an unusual id. Nobody can say what the server will make of that id. */
  #unusual: Outstanding | undefined;
  /** Set once an abandoned request was forgotten: from then on, any id of the client's may be outstanding. */
  #forgotten = false;
  #next = Math.floor(Math.random() * SUBSTITUTES);
  #clientUsesText = false;
  #receive: ((frames: readonly (Frame | InvalidLine)[]) => Flow) | undefined;

  constructor(server: Peer) {
    this.#server = server;
    this.parallel = server.parallel;
  }

  async read(receive: (frames: readonly (Frame | InvalidLine)[]) => Flow): Promise<void> {
    this.#receive = receive;
    await this.#server.read((items) =>
      receive(items.flatMap((item) => item.kind === "frame" ? this.#match(item) : [item, ...this.#noteBroken(item)]))
    );
    for (const request of this.#outstanding.values()) this.#deliverError(request);
  }

  write(frames: readonly Frame[]): Flow {
    return this.#server.write(
      frames.map((frame) => applyEdits(frame, frame.messages.map((message) => this.#toServer(message, frame)))),
    );
  }

  end(): Promise<void> {
    return this.#server.end();
  }

  stop(): void {
    this.#server.stop();
  }

  #toServer(message: Message, { own }: Frame): Edit {
    if (message.kind === "request") return this.#register(message, own === true);
    if (message.kind === "response" || message.method !== "notifications/cancelled") return undefined;
    const id = member(message.params, "requestId");
    if (!isId(id)) return undefined;
    const request = this.#substituted.get(exactIdKey(id)) ?? this.#outstanding.get(idKey(id));
    if (!request || exactIdKey(request.id) !== exactIdKey(id)) return undefined;
    this.#abandon(request);
    return request.serverId === request.id ? undefined : (json) => withParam(json, "requestId", request.serverId);
  }

  #register({ id, serial }: Request, own: boolean): Edit {
    const key = idKey(id);
    if (!own) this.#clientUsesText = typeof id === "string";
    const usual = isUsual(key);
    const clear = usual ? !this.#outstanding.has(key) : this.#outstanding.size === 0 && !isSubstitute(key);
    if (clear && !own && !this.#unusual && !this.#forgotten) {
      const request = { serial, id, serverId: id };
      this.#outstanding.set(key, request);
      if (!usual) this.#unusual = request;
      return undefined;
    }
    const request = { serial, id, serverId: this.#substitute() };
    this.#outstanding.set(idKey(request.serverId), request);
    this.#substituted.set(exactIdKey(id), request);
    return (json) => ({ ...json, id: request.serverId });
  }

  /** It has the type of the client's ids, since a server may accept no other. */
  #substitute(): Id {
    for (;;) {
      const id = FIRST_SUBSTITUTE + this.#next++ % SUBSTITUTES;
      if (!this.#outstanding.has(idKey(id))) return this.#clientUsesText ? String(id) : id;
    }
  }

  #match(frame: Frame): Frame {
    const requests = frame.messages.map((message) =>
      message.kind === "response" ? this.#answered(message.id, frame.local === true) : undefined
    );
    const edited = applyEdits(frame, frame.messages.map((message, at) => this.#toClient(message, requests[at])));
    const messages = edited.messages.map((message, at) => {
      const answers = requests[at]?.serial;
      return answers === undefined ? message : { ...message, answers };
    });
    return { ...edited, messages };
  }

  /** After an error that the proxy made, the server's own reply may still come. */
  #answered(id: Id, local: boolean): Outstanding | undefined {
    const request = this.#outstanding.get(idKey(id));
    if (!request) return undefined;
    clearTimeout(request.broken?.timer);
    request.broken = undefined;
    if (local) this.#abandon(request);
    else this.#remove(request);
    return request;
  }

  /** Puts the client's own id back in a reply, and in the notifications that name a subscription. */
  #toClient(message: Message, answered: Outstanding | undefined): Edit {
    if (message.kind === "response") {
      if (!answered || exactIdKey(message.id) === exactIdKey(answered.id)) return undefined;
      return (json) => withSubscriptionId({ ...json, id: answered.id }, "result", answered.id);
    }
    if (this.#substituted.size === 0) return undefined;
    const subscription = member(member(message.params, "_meta"), SUBSCRIPTION_ID);
    const cancelled = message.method === "notifications/cancelled" ? member(message.params, "requestId") : undefined;
    const id = subscription ?? cancelled;
    const request = isId(id) ? this.#outstanding.get(idKey(id)) : undefined;
    if (!request || request.serverId === request.id) return undefined;
    return (json) =>
      withSubscriptionId(
        cancelled === undefined ? json : withParam(json, "requestId", request.id),
        "params",
        request.id,
      );
  }

  /** Gives the errors that are due at once: a reply that was too large to hold is no debug copy. */
  #noteBroken({ role, ids, bytes, error: { message } }: InvalidLine): Frame[] {
    if (role !== "response") return [];
    return ids.flatMap((id) => {
      const request = this.#outstanding.get(idKey(id));
      if (!request || request.broken || this.#abandoned.has(request)) return [];
      const error = errorFrame(request.serverId, requestFailed(`the server's reply was dropped. ${message}`));
      if (bytes === undefined) return [this.#match(error)];
      request.broken = { error, timer: setTimeout(() => this.#deliverError(request), REAL_REPLY_MS) };
      return [];
    });
  }

  #deliverError({ broken }: Outstanding): void {
    if (broken) this.#receive?.([this.#match(broken.error)]);
  }

  #abandon(request: Outstanding): void {
    this.#unlist(request);
    this.#abandoned.add(request);
    const [oldest] = this.#abandoned.size > MAX_ABANDONED ? this.#abandoned : [];
    if (!oldest) return;
    this.#remove(oldest);
    this.#forgotten = true;
  }

  #remove(request: Outstanding): void {
    this.#outstanding.delete(idKey(request.serverId));
    this.#abandoned.delete(request);
    this.#unlist(request);
    if (this.#unusual === request) this.#unusual = undefined;
  }

  #unlist(request: Outstanding): void {
    if (request.serverId === request.id) return;
    const key = exactIdKey(request.id);
    if (this.#substituted.get(key) === request) this.#substituted.delete(key);
  }
}

/** Whether an `idKey` is that of a 32-bit integer below the substitutes, or of short ASCII text: no server alters those. */
function isUsual(key: string): boolean {
  return /^(?:\d{1,9}|1\d{9}|"[\x20-\x7e]{1,64})$/.test(key);
}

function isSubstitute(key: string): boolean {
  return Number(key) >= FIRST_SUBSTITUTE && Number(key) < FIRST_SUBSTITUTE + SUBSTITUTES;
}

/** `edits` has one entry for each message of the frame. */
function applyEdits(frame: Frame, edits: readonly Edit[]): Frame {
  if (edits.every((edit) => edit === undefined)) return frame;
  let at = 0;
  return editFrame(frame, (json) => edits[at++]?.(json) ?? json);
}

function withParam(json: JsonObject, key: string, id: Id): JsonObject {
  return isObject(json.params) ? { ...json, params: { ...json.params, [key]: id } } : json;
}

function withSubscriptionId(json: JsonObject, part: "params" | "result", id: Id): JsonObject {
  const body = json[part];
  const meta = member(body, "_meta");
  if (!isObject(body) || !isObject(meta) || meta[SUBSCRIPTION_ID] === undefined) return json;
  return { ...json, [part]: { ...body, _meta: { ...meta, [SUBSCRIPTION_ID]: id } } };
}
