import type { Address, Database } from "../os/postgres/database.ts";
import { Failure } from "./errors.ts";
import { SecretSource } from "./secrets.ts";

/** Kept, so that a secret's command runs once in a process. */
let address: Address | undefined;

/** The fleet's store, not yet connected. Undefined where none is set, and then none of its code is loaded. */
export async function findStore(patienceMs: number): Promise<Database | undefined> {
  const source = SecretSource.find({ variable: "WARLOG_STORE_URL", keyFile: "" }, undefined);
  if (!source) return undefined;
  address ??= (await import("./store_url.ts")).parseStoreUrl(source.text());
  return new (await import("../os/postgres/database.ts")).Database(address, patienceMs);
}

/** For the commands that no call waits for. */
export async function requireStore(patienceMs = 60_000): Promise<Database> {
  const database = await findStore(patienceMs);
  if (database) return database;
  throw new Failure("Cannot use the store: there is none", {
    hint: "set WARLOG_STORE_URL, WARLOG_STORE_URL_FILE or WARLOG_STORE_URL_COMMAND",
  });
}
