import type { ApprovalGate } from "../approval/gate.ts";
import type { Hashing } from "../bytes/hashing.ts";
import { Recent } from "../bytes/recent.ts";
import { quote } from "../bytes/text.ts";
import type { Author, Log } from "../log/event.ts";
import { alwaysRefused } from "../policy/decide.ts";
import type { Policy } from "../policy/policy.ts";
import type { Stations } from "./call.ts";
import { Executions } from "./executions.ts";
import { askGate, standingDecision } from "./gatekeeper.ts";
import { Results } from "./results.ts";

export interface Governance {
  readonly policy: Policy;
  readonly author: Author;
  readonly log: Log;
  readonly salt: string;
  /** The server's name in the evidence. By default the mapping's `connector_id`. */
  readonly serverName?: string;
  /** Leaves tools that are always refused out of `tools/list`. */
  readonly hideRefused?: boolean;
  readonly gate?: ApprovalGate;
  readonly hashing: Hashing;
  readonly warn: (message: string) => void;
}

export function makeStations(governance: Governance): Stations {
  const { policy, author, log, salt, serverName, hideRefused, gate, hashing, warn } = governance;
  const executions = new Executions(policy, serverName ?? policy.connector.id, salt, hashing);
  const warned = new Recent<string, true>(1000);
  return {
    policy,
    executions,
    gatekeeper: gate ? askGate(gate, author, warn) : standingDecision,
    log,
    results: new Results(policy.recordResults ? log : undefined, executions),
    listed: (tool) => !(hideRefused && alwaysRefused(policy, tool.name)),
    unmapped(tool): void {
      const name = quote(tool);
      if (!warned.has(name)) warn(`the tool ${name} is not in the mapping; its calls are forwarded with no record`);
      warned.set(name, true);
    },
  };
}
