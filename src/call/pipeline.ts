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
import type { OpenCall } from "./open_call.ts";
import type { ToolHistory } from "./tool_history.ts";

/** Everything that `governCall` uses. It alone decides the order in which a call meets these parts. */
export interface Pipeline {
  /** The policy in force. It may be replaced between any two calls. */
  readonly policy: () => Policy;
  /** Without a home, a refusal's rationale is its whole message. */
  readonly hasHome: boolean;
  readonly executions: Executions;
  readonly pins: Pins;
  readonly gate: Gate;
  /** A permit under the tool's rate limit, or the milliseconds until more than `spare` are free. */
  readonly limit: (tool: string, limit: RateLimit, spare: number) => Later<Permit | number>;
  readonly log: Log;
  readonly results: Results;
  readonly toolHistory: ToolHistory;
  /** Hears of each call that is forwarded with no row. `listed` is false if the mapping does not name its tool. */
  readonly unlogged: (open: OpenCall, listed: boolean) => void;
  /** Sees each tool that the server lists, and says whether the client may see it too. */
  readonly listed: (tool: Tool) => boolean;
  /** The server as the relay should see it: with prefetching around it, if the mapping asks for that. */
  readonly around: (server: Peer) => Peer;
  /** Call this before the log is closed. */
  close(): Promise<void>;
}
