import type { Command } from "./command.ts";
import { approvals } from "./table/approvals.ts";
import { check, draft } from "./table/policy.ts";
import { FLEET_COMMANDS } from "./table/fleet.ts";
import { HOST_COMMANDS } from "./table/hosts.ts";
import { notify } from "./table/notify.ts";
import { PROOF_COMMANDS } from "./table/proof.ts";
import { READ_COMMANDS } from "./table/read.ts";
import { REMOTE_COMMANDS } from "./table/remote.ts";
import { SERVE_COMMAND } from "./table/serve.ts";
import { hook, wrap } from "./table/wrap.ts";
import { init } from "./table/init.ts";

export const COMMANDS: readonly Command[] = [
  wrap,
  ...REMOTE_COMMANDS,
  hook,
  init,
  check,
  draft,
  approvals,
  notify,
  ...PROOF_COMMANDS,
  ...READ_COMMANDS,
  SERVE_COMMAND,
  ...FLEET_COMMANDS,
  ...HOST_COMMANDS,
];
