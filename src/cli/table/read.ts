import type { Command, Flag } from "../command.ts";

export const READ_COMMANDS: readonly Command[] = [];

/** What these add to `wrap`. */
export const READ_FLAGS: Readonly<Record<string, Flag>> = {};
