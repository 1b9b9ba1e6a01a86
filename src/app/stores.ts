import type { Database, StoreAddress } from "../fleet/node/database.ts";
import { Failure } from "../std/errors.ts";
import type { Home } from "../home/home.ts";
import { SecretSource } from "../home/secrets.ts";
import type { ApprovalStore } from "../approval/store.ts";
import type { OpenRequest } from "../approval/list_requests.ts";
import { beside } from "../log/node/side_path.ts";

/** Kept, so that a secret's command runs once in a process. */
let address: StoreAddress | undefined;

/** The fleet's store, not yet connected. Undefined where none is set, and then none of its code is loaded. */
export async function findStore(home: Home | undefined, timeoutMs: number): Promise<Database | undefined> {
  const source = SecretSource.find({ variable: "WARLOG_STORE_URL", keyFile: "" }, undefined);
  if (!source) return undefined;
  address ??= (await import("../fleet/node/url.ts")).parseStoreUrl(source.text());
  return new (await import("../fleet/node/database.ts")).Database(address, timeoutMs);
}

/** For the commands that no call waits for. */
export async function requireStore(home: Home, timeoutMs = 60_000): Promise<Database> {
  const database = await findStore(home, timeoutMs);
  if (database) return database;
  throw new Failure("Cannot use the store: there is none", {
    hint: "set WARLOG_STORE_URL, WARLOG_STORE_URL_FILE or WARLOG_STORE_URL_COMMAND",
  });
}

/** A call that needs approval is refused after this long. */
const APPROVAL_TIMEOUT_MS = 4000;

/** The store that the proxies on a log, and its approvers, share: the fleet's, if one is set. The caller closes it. */
export async function openStore(logPath: string, home?: Home): Promise<ApprovalStore> {
  const database = await findStore(home, APPROVAL_TIMEOUT_MS);
  if (!database) return await storeBeside(logPath);
  return new (await import("../fleet/node/approval_store.ts")).PostgresStore(database, logPath);
}

export async function storeBeside(logPath: string): Promise<ApprovalStore> {
  return new (await import("../approval/node/sqlite_store.ts")).SqliteStore(beside(logPath, "approvals"));
}

export async function listOpenRequests(logPath: string, home?: Home): Promise<OpenRequest[]> {
  const store = await openStore(logPath, home);
  try {
    return await (await import("../approval/list_requests.ts")).listRequests(store);
  } finally {
    await store.close();
  }
}
