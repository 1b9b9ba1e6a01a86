import type { Log } from "../log/event.ts";
import type { Policy, RateLimit } from "../policy/policy.ts";
import type { Tool } from "../rpc/list_tools.ts";
import type { Peer } from "../rpc/peer.ts";
import type { Later } from "../std/async.ts";
import type { Executions } from "./describe.ts";
import type { Gate } from "./gate.ts";
import type { Pins } from "./pins.ts";
import type { Permit } from "./rate_limiter.ts";
import type { Results } from "./results.ts";

/** Everything that `governCall` uses. It alone decides the order in which a call meets these parts. */
export interface Pipeline {
  readonly policy: Policy;
  readonly executions: Executions;
  readonly pins: Pins;
  readonly gate: Gate;
  /** A permit under the tool's rate limit, or the milliseconds until more than `spare` are free. */
  readonly limit: (tool: string, limit: RateLimit, spare: number) => Later<Permit | number>;
  readonly log: Log;
  readonly results: Results;
  /** Hears of each call that is forwarded with no row because the mapping does not name its tool. */
  readonly unmapped: (tool: string) => void;
  /** Sees each tool that the server lists, and says whether the client may see it too. */
  readonly listed: (tool: Tool) => boolean;
  /** The server as the relay should see it: with prefetching around it, if the mapping asks for that. */
  readonly around: (server: Peer) => Peer;
  /** Call this before the log is closed. */
  close(): Promise<void>;
}
