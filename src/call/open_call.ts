import type { ToolCall } from "../policy/decide.ts";
import type { Frame } from "../rpc/frame.ts";
import type { Ask } from "../rpc/list_tools.ts";
import type { Response } from "../rpc/message.ts";
import type { Json } from "../std/json.ts";

/** The most calls that may be open at once. It also bounds the tasks and rounds that are remembered. */
export const MAX_CALLS = 1024;

type Ending =
  | { readonly kind: "answered"; readonly response: Response; readonly served?: Frame["served"] }
  | { readonly kind: "cancelled" }
  /** The server did not or could not answer. */
  | { readonly kind: "lost" }
  /** A predicted call was no longer wanted by the time that its intent was stored. */
  | { readonly kind: "unsent" }
  | { readonly kind: "refused" };

/** A request from its arrival to its end. */
export class Lifetime {
  /** Gets the server's reply, if that comes after the request has ended. */
  onLateReply: ((response: Response) => void) | undefined;
  #ending: Ending | undefined;
  readonly #listeners: ((ending: Ending) => void)[] = [];
  #controller: AbortController | undefined;

  get ending(): Ending | undefined {
    return this.#ending;
  }

  /** Aborts when the request ends. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#ending) this.#controller.abort();
    return this.#controller.signal;
  }

  /** The listener runs before the next message is read, or at once if the request has ended. */
  onEnd(listener: (ending: Ending) => void): void {
    if (this.#ending) listener(this.#ending);
    else this.#listeners.push(listener);
  }

  /** Only the first ending counts. */
  finish(ending: Ending): void {
    if (this.#ending) return;
    this.#ending = ending;
    this.#controller?.abort();
    for (const listener of this.#listeners.splice(0)) listener(ending);
  }

  /** Takes the server's reply. */
  answer(response: Response, served?: Frame["served"]): void {
    if (this.#ending) this.onLateReply?.(response);
    else this.finish({ kind: "answered", response, served });
  }
}

/** A call's place among the messages that wait for the server. Those behind it wait until it goes or stands aside. */
export interface QueuePlace {
  /** Lets later messages pass. */
  standAside(): void;
  /** Whether later messages may have passed, the call's own cancellation among them. */
  overtaken(): boolean;
  /** Resolves once the call would reach the server at once if it were forwarded, or `signal` aborts. */
  turn(signal: AbortSignal): Promise<void>;
}

/** The place of a call that no other message waits behind. */
export const NO_QUEUE: QueuePlace = {
  standAside: () => undefined,
  overtaken: () => false,
  turn: () => Promise.resolve(),
};

/** A call that waits to be governed. The relay, the prefetcher and a host's hook each make these. */
export interface OpenCall {
  readonly call: ToolCall;
  /** The request's `_meta`. */
  readonly meta?: Json;
  /** The state of the `input_required` answer that the call claims to continue. */
  readonly requestState?: string;
  /** Set on a call that the proxy predicted. Nobody waits for it, so it runs only if it is plainly allowed. */
  readonly predicted?: boolean;
  /** About how many bytes of memory the call takes. */
  readonly size: number;
  /** The longest that the call can be held for approval, whatever the policy says. */
  readonly maxWaitMs?: number;
  readonly lifetime: Lifetime;
  readonly place: QueuePlace;
  readonly askServer: Ask;
  /** Tells the client that the call still waits for approval. */
  reportWaiting?(): void;
  /** Lets the call run. `auditId` is that of its stored intent, unless the policy gives it no rows. */
  forward(auditId?: string): void;
}
