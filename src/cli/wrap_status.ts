import type { Companion, OpenLog } from "./audit.ts";

export async function startStatus(open: OpenLog): Promise<Companion | undefined> {
  return open.args.has("status") ? await (await import("./status_parent.ts")).launchStatus(open) : undefined;
}
