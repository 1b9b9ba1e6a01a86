import type { Companion, OpenLog } from "./audit.ts";

export function startStatus(_open: OpenLog): Promise<Companion | undefined> {
  return Promise.resolve(undefined);
}
