import { canonicalBytes, type Json } from "../std/json.ts";
import type { Frame } from "../rpc/frame.ts";
import type { Request } from "../rpc/message.ts";

/** One prefetch, from the moment that it is sent. */
export interface Fetch {
  /** The id of our request. */
  readonly id: string;
  /** Of its row. */
  readonly auditId: string;
  /** These times are on the monotonic clock. */
  readonly sentAt: number;
  arrival?: { readonly result: Json; readonly at: number };
  /** The agent's own call, which waits for this one's result. */
  joined?: { readonly frame: Frame; readonly request: Request; readonly at: number };
}

const MAX_BYTES = 16 * 1024 * 1024;

/** The prefetches that a call may still use, once each: in flight, or with their results. */
export class PrefetchCache {
  readonly #ttlMs: number;
  readonly #items = new Map<string, { fetch: Fetch; bytes: number; timer: ReturnType<typeof setTimeout> }>();
  readonly #discard: (fetch: Fetch) => void;

  constructor(ttlMs: number, discard: (fetch: Fetch) => void) {
    this.#ttlMs = ttlMs;
    this.#discard = discard;
  }

  has(key: string): boolean {
    return this.#items.has(key);
  }

  put(key: string, fetch: Fetch): void {
    this.#items.set(key, { fetch, bytes: 0, timer: setTimeout(() => this.#drop(key), this.#ttlMs) });
  }

  /** Keeps a result if its prefetch is still wanted and there is room. Without a result, forgets the prefetch. */
  arrive(key: string, fetch: Fetch, result: Json | undefined): void {
    const item = this.#items.get(key);
    if (item?.fetch !== fetch) return;
    if (result === undefined) return this.#drop(key);
    item.bytes = canonicalBytes(result).length;
    if ([...this.#items.values()].reduce((sum, { bytes }) => sum + bytes, 0) > MAX_BYTES) return this.#drop(key);
    fetch.arrival = { result, at: performance.now() };
  }

  /** Its age counts from when it was sent, since the server may have read its data then. */
  take(key: string): Fetch | undefined {
    const fetch = this.#items.get(key)?.fetch;
    if (fetch && performance.now() - fetch.sentAt >= this.#ttlMs) this.#drop(key);
    return this.#remove(key);
  }

  clear(): void {
    for (const key of this.#items.keys()) this.#drop(key);
  }

  #drop(key: string): void {
    const fetch = this.#remove(key);
    if (fetch) this.#discard(fetch);
  }

  #remove(key: string): Fetch | undefined {
    const item = this.#items.get(key);
    clearTimeout(item?.timer);
    this.#items.delete(key);
    return item?.fetch;
  }
}
