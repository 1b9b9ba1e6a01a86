import { sleep } from "../std/async.ts";
import { causeOf } from "../std/text.ts";
import { MissingSegment } from "../log/source.ts";
import type { Shipper } from "./shipper.ts";
import { Alarm, StoreError } from "./replica.ts";

const POLL_MS = 250;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;
/** How long a single run waits for a store that it has reached once. */
const PATIENCE_MS = 30_000;
/** Comparing the whole log again takes no more than a hundredth of the time. */
const AUDIT_PAUSE = { factor: 100, leastMs: 2000 };

export interface Run {
  readonly follow: boolean;
  /** Ends a run that follows, after one more round. */
  readonly stop: AbortSignal;
  readonly warn: (message: string) => void;
}

/** Ships until all is stored or, if it follows, until it is stopped. Throws what waiting cannot mend. */
export async function keepShipping(shipper: Shipper, { follow, stop, warn }: Run): Promise<void> {
  let reached = false;
  let auditAt = 0;
  let trouble: { cause: string; since: number; pause: number } | undefined;
  for (;;) {
    const last = stop.aborted;
    try {
      const began = performance.now();
      if (!reached || (follow && !last && began >= auditAt)) {
        await shipper.audit();
        const now = performance.now();
        auditAt = now + Math.max(AUDIT_PAUSE.leastMs, (now - began) * AUDIT_PAUSE.factor);
        reached = true;
      }
      await shipper.round();
      if (trouble) warn("shipping again");
      trouble = undefined;
      if (last || !follow) return;
      await sleep(POLL_MS, stop);
    } catch (error) {
      const since = trouble?.since ?? performance.now();
      const patient = follow || (reached && error instanceof StoreError && performance.now() - since < PATIENCE_MS);
      if (last || !patient || !mayPass(error)) throw error;
      const cause = causeOf(error);
      if (cause !== trouble?.cause) warn(`${cause}; trying again`);
      trouble = { cause, since, pause: trouble ? Math.min(trouble.pause * 2, LONGEST_RETRY_MS) : FIRST_RETRY_MS };
      // Spread out, so that a fleet does not come back all at once.
      await sleep(trouble.pause * (0.5 + Math.random() / 2), stop);
    }
  }
}

function mayPass(error: unknown): boolean {
  return error instanceof StoreError ? error.passing : !(error instanceof Alarm || error instanceof MissingSegment);
}
