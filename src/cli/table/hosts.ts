import type { Command, Flag } from "../command.ts";

export const HOST_COMMANDS: readonly Command[] = [];

/** What these add to `wrap`. */
export const HOST_FLAGS: Readonly<Record<string, Flag>> = {};
