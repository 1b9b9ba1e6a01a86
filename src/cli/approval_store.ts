import type { ApprovalStore } from "../approval/store.ts";
import { storeBeside } from "../os/facilities.ts";

/** The store that the proxies on a log, and its approvers, share. The caller closes it. */
export function openStore(logPath: string): Promise<ApprovalStore> {
  return storeBeside(logPath);
}
