import type { Companion, OpenLog } from "./audit.ts";

export function startCheckpoints(_open: OpenLog): Promise<Companion | undefined> {
  return Promise.resolve(undefined);
}
