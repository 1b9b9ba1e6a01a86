import type { ApprovalGate } from "../approval/gate.ts";
import type { ApprovalStore } from "../approval/store.ts";
import type { Hashing } from "../bytes/hashing.ts";
import { canonicalBytes, type Json } from "../bytes/json.ts";
import { Recent } from "../bytes/recent.ts";
import { quote } from "../bytes/text.ts";
import type { Author, Log } from "../log/event.ts";
import { alwaysRefused, type ToolCall } from "../policy/decide.ts";
import type { Sha256 } from "../policy/pin.ts";
import type { Policy } from "../policy/policy.ts";
import type { Ask } from "../rpc/list_tools.ts";
import type { Peer } from "../rpc/peer.ts";
import { admitPrefetch, type Admitted } from "./admit_prefetch.ts";
import type { Stations } from "./call.ts";
import { Executions } from "./executions.ts";
import { askGate, standingDecision } from "./gatekeeper.ts";
import { Pins } from "./pins.ts";
import { Results } from "./results.ts";
import type { Tally } from "./tally.ts";

/** What prefetching needs of the proxy. */
interface PrefetchNeeds {
  readonly tools: ReadonlySet<string>;
  readonly ttlMs: number;
  readonly admit: (call: ToolCall, meta: Json | undefined, ask: Ask) => Promise<Admitted | undefined>;
  readonly fingerprint: (value: Json) => string;
  readonly subjects: () => readonly string[];
  readonly warn: (message: string) => void;
}

/** What the system supplies besides the log. Each store is opened only if the mapping needs it. */
export interface Facilities {
  readonly sha256: Sha256;
  openTally(): Promise<Tally>;
  openStore(): Promise<ApprovalStore>;
  openPrefetch(server: string, needs: PrefetchNeeds): Promise<(server: Peer) => Peer>;
  /** What a person runs to approve a request. */
  readonly command: (requestId: string) => string;
}

interface Governance {
  readonly policy: Policy;
  readonly author: Author;
  readonly log: Log;
  readonly salt: string;
  /** The server's name in the evidence. By default the mapping's `connector_id`. */
  readonly serverName?: string;
  /** Leaves tools that are always refused out of `tools/list`. */
  readonly hideRefused?: boolean;
  readonly gate?: ApprovalGate;
  readonly facilities: Facilities;
  readonly hashing: Hashing;
  readonly warn: (message: string) => void;
}

export async function openStations(governance: Governance): Promise<Stations> {
  const { policy, author, log, salt, serverName, hideRefused, gate, facilities, hashing, warn } = governance;
  const signed = policy.approvers.length > 0;
  if (gate && signed) throw new Error("Cannot start: a gate would take the place of the mapping's approvers");
  const server = serverName ?? policy.connector.id;
  const executions = new Executions(policy, server, salt, hashing);
  const pins = new Pins(policy, facilities.sha256, warn);
  const tally = [...policy.tools.values()].some((tool) => tool.rateLimit) ? await facilities.openTally() : undefined;
  const office = { policy, server, log, executions, hashing, warn, command: facilities.command };
  const desk = signed
    ? new (await import("./desk.ts")).Desk({ ...office, store: await facilities.openStore() })
    : undefined;
  const warned = new Recent<string, true>(1000);
  const prefetching = policy.prefetch && await facilities.openPrefetch(server, {
    ...policy.prefetch,
    admit: (call, meta, ask) => admitPrefetch(stations, call, meta, ask),
    fingerprint: (value) => facilities.sha256(canonicalBytes([salt, "habit", value])).slice(0, 32),
    subjects: () => executions.subjects(),
    warn,
  });
  const stations: Stations = {
    policy,
    executions,
    gatekeeper: gate ? askGate(gate, author, warn) : desk?.gatekeeper ?? standingDecision,
    pins,
    limit: (tool, limit, spare = 0) => tally?.take(server, tool, limit, spare) ?? limit.perMs,
    log,
    results: new Results(policy.recordResults ? log : undefined, executions),
    listed: (tool) => pins.sees(tool) && !(hideRefused && alwaysRefused(policy, tool.name)),
    unmapped(tool): void {
      const name = quote(tool);
      if (!warned.has(name)) warn(`the tool ${name} is not in the mapping; its calls are forwarded with no record`);
      warned.set(name, true);
    },
    around: prefetching ?? ((peer) => peer),
    async close(): Promise<void> {
      await desk?.close();
      tally?.close();
    },
  };
  return stations;
}
