import type { Command } from "./command.ts";
import { check, draft, init, verify } from "./table/audit.ts";
import { HOST_COMMANDS } from "./table/hosts.ts";
import { READ_COMMANDS } from "./table/read.ts";
import { REMOTE_COMMANDS } from "./table/remote.ts";
import { wrap } from "./table/wrap.ts";

export const COMMANDS: readonly Command[] = [
  wrap,
  ...REMOTE_COMMANDS,
  init,
  check,
  draft,
  verify,
  ...READ_COMMANDS,
  ...HOST_COMMANDS,
];
