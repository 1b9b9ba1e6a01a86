import type { Call } from "./call.ts";

/** What prefetching did for some calls. */
export class PrefetchCount {
  /** The calls that the proxy made before any agent asked for them. */
  sent = 0;
  hits = 0;
  misses = 0;
  savedMs = 0;

  get any(): boolean {
    return this.sent + this.hits + this.misses > 0;
  }

  /** A hit may be among the calls while its prefetch is not. */
  get wasted(): number {
    return Math.max(0, this.sent - this.hits);
  }

  /** A weight of -1 subtracts a call that was added before. */
  add({ decision, result, prefetch, savedMs }: Call, weight = 1): void {
    if (decision === "prefetch" && result !== null) this.sent += weight;
    if (prefetch === "miss") this.misses += weight;
    if (prefetch !== "hit") return;
    this.hits += weight;
    this.savedMs += weight * (savedMs ?? 0);
  }
}
