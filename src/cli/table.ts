import type { Command } from "./command.ts";
import { check, draft, init, verify } from "./table/audit.ts";
import { wrap } from "./table/wrap.ts";

export const COMMANDS: readonly Command[] = [wrap, init, check, draft, verify];
