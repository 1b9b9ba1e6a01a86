import type { Command, Flag } from "../command.ts";

export const REMOTE_COMMANDS: readonly Command[] = [];

/** What these add to `wrap`. */
export const REMOTE_FLAGS: Readonly<Record<string, Flag>> = {};
