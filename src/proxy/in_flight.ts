import { textMember } from "../bytes/json.ts";
import { Condition } from "../bytes/later.ts";
import type { Frame } from "../rpc/frame.ts";
import { exactIdKey, type Id, type Request, type Response } from "../rpc/message.ts";

export const MAX_CALLS = 1024;
/** Bounds the requests of all kinds that are remembered. */
const MAX_REQUESTS = 16 * MAX_CALLS;

type Ending =
  | { readonly kind: "answered"; readonly response: Response; readonly served?: Frame["served"] }
  | { readonly kind: "cancelled" }
  /** The proxy answered, because the server did not or could not. */
  | { readonly kind: "lost" }
  | { readonly kind: "refused" };

/** One request of the client, from its arrival to its end. */
export class Exchange {
  readonly id: Id;
  readonly key: string;
  readonly method: string;
  readonly isCall: boolean;
  readonly taskId: string | undefined;
  /** False while a call waits for a decision or for its row. A reply that comes before then is not its reply. */
  forwarded = false;
  /** Requests other than calls may share an id, if the client is careless. */
  copies = 1;
  #ending: Ending | undefined;
  #listener: ((ending: Ending) => void) | undefined;
  #controller: AbortController | undefined;

  constructor({ id, method, params }: Request, key: string) {
    this.id = id;
    this.key = key;
    this.method = method;
    this.isCall = method === "tools/call";
    this.taskId = this.isCall ? undefined : textMember(params, "taskId");
  }

  get ending(): Ending | undefined {
    return this.#ending;
  }

  /** Aborts when the exchange ends. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#ending) this.#controller.abort();
    return this.#controller.signal;
  }

  /** The listener runs before the next message is read, or at once if the end has come. */
  onEnd(listener: (ending: Ending) => void): void {
    if (this.#ending) listener(this.#ending);
    else this.#listener = listener;
  }

  /** For `InFlight` alone. */
  finish(ending: Ending): void {
    this.#ending = ending;
    this.#controller?.abort();
    this.#listener?.(ending);
  }
}

/** The client's open requests. The server's own requests have ids of their own, and are not tracked. */
export class InFlight {
  readonly #open = new Map<string, Exchange>();
  readonly #condition = new Condition();
  #calls = 0;

  get size(): number {
    return this.#open.size;
  }

  get(id: Id): Exchange | undefined {
    return this.#open.get(exactIdKey(id));
  }

  all(): Exchange[] {
    return [...this.#open.values()];
  }

  hasRoomFor({ method }: Request): boolean {
    return this.#open.size < MAX_REQUESTS && (method !== "tools/call" || this.#calls < MAX_CALLS);
  }

  /** Whether the reply to this request could be taken for that of a call, or the other way round. */
  clashes({ id, method }: Request): boolean {
    const other = this.get(id);
    return other !== undefined && (other.isCall || method === "tools/call");
  }

  open(request: Request): Exchange {
    const key = exactIdKey(request.id);
    const twin = this.#open.get(key);
    if (twin) {
      twin.copies++;
      return twin;
    }
    const exchange = new Exchange(request, key);
    this.#open.set(key, exchange);
    if (exchange.isCall) this.#calls++;
    return exchange;
  }

  /** False if it had ended already, so that no request is answered twice. */
  end(exchange: Exchange, ending: Ending): boolean {
    if (exchange.ending) return false;
    if (--exchange.copies > 0) return true;
    this.#open.delete(exchange.key);
    if (exchange.isCall) this.#calls--;
    exchange.finish(ending);
    this.#condition.changed();
    return true;
  }

  /** Looks again each time a request ends. */
  until(holds: () => boolean): Promise<void> {
    return this.#condition.until(holds);
  }
}
