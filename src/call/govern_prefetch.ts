import type { Json } from "../std/json.ts";
import { newEvent } from "../log/event.ts";
import { decide, type ToolCall } from "../policy/decide.ts";
import type { Ask } from "../rpc/list_tools.ts";
import type { Response } from "../rpc/message.ts";
import type { Permit } from "./rate_limiter.ts";
import type { Pipeline } from "./pipeline.ts";

const PREFETCH_ACTION_ID = "x.mcp.prefetch";

export interface Admitted {
  readonly auditId: string;
  end(ending: Response | "unsent" | "cancelled" | "lost"): void;
}

/**
 * A predicted call's way: the same rules, pin and rate limit as a real one's, and then its own row. Nobody waits for it,
 * so one that is not plainly allowed is simply not made.
 */
export async function admitPrefetch(
  { policy, pins, limit, executions, log, results }: Pipeline,
  call: ToolCall,
  meta: Json | undefined,
  ask: Ask,
): Promise<Admitted | undefined> {
  let slot: Permit | undefined;
  try {
    const ruling = decide(policy, call);
    if (ruling.kind !== "allow") return undefined;
    const { action } = ruling.facts;
    if (action.pin !== undefined && !await pins.matchesPin(call.tool, meta, ask)) return undefined;
    // The last slot is left for the agent's own call, which must pass the limit before it can be served.
    const taken = action.rateLimit && await limit(call.tool, action.rateLimit, 1);
    if (typeof taken === "number") return undefined;
    slot = taken;
    const facts = { ...ruling.facts, action: { ...action, actionId: PREFETCH_ACTION_ID } };
    const execution = await executions.open(facts, call.tool, call.args, meta);
    const intent = newEvent(execution, { phase: "apply", outcome: "success" });
    await log.append(intent);
    if (slot && !await slot.renew()) {
      results.followPrefetch(intent, action, slot)("unsent");
      return undefined;
    }
    return { auditId: intent.auditId, end: results.followPrefetch(intent, action, slot) };
  } catch {
    await slot?.giveBack();
    return undefined;
  }
}
