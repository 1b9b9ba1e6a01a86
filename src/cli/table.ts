import type { Command } from "./command.ts";
import { approvals } from "./table/approvals.ts";
import { FLEET_COMMANDS } from "./table/fleet.ts";
import { HOST_COMMANDS } from "./table/hosts.ts";
import { init } from "./table/init.ts";
import { KEEPING_COMMANDS } from "./table/keeping.ts";
import { notify } from "./table/notify.ts";
import { check, draft } from "./table/policy.ts";
import { PROOF_COMMANDS } from "./table/proof.ts";
import { READ_COMMANDS } from "./table/read.ts";
import { REMOTE_COMMANDS } from "./table/remote.ts";
import { SERVE_COMMAND } from "./table/serve.ts";
import { hook, wrap } from "./table/wrap.ts";

/** The commands by what a user wants to do, in the order of the help. */
export const COMMAND_GROUPS: Readonly<Record<string, readonly Command[]>> = {
  "Audit your agents": HOST_COMMANDS,
  "See what they did": [...READ_COMMANDS, SERVE_COMMAND],
  "Decide what may run": [check, draft, approvals, notify],
  "Prove it": PROOF_COMMANDS,
  "Keep the log": [...KEEPING_COMMANDS, ...FLEET_COMMANDS],
  "Connect one server or host": [init, wrap, ...REMOTE_COMMANDS, hook],
};

export const COMMANDS: readonly Command[] = Object.values(COMMAND_GROUPS).flat();
