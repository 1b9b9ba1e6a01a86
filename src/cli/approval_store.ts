import type { ApprovalStore } from "../approval/store.ts";
import { storeBeside } from "../os/facilities.ts";
import { findStore } from "./store.ts";

/** A call that needs approval is refused after this long. */
const PATIENCE_MS = 4000;

/** The store that the proxies on a log, and its approvers, share: the fleet's, if one is set. The caller closes it. */
export async function openStore(logPath: string): Promise<ApprovalStore> {
  const database = await findStore(PATIENCE_MS);
  if (!database) return await storeBeside(logPath);
  return new (await import("../os/postgres/approval_store.ts")).PostgresStore(database, logPath);
}
