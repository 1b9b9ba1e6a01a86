import { count, printable } from "../../std/text.ts";
import type { Database } from "../../fleet/node/database.ts";
import { SCHEMA_VERSION } from "../../fleet/node/schema.ts";
import { fullName, listShippedLogs, type ShippedLog } from "../../fleet/node/shipped_logs.ts";
import type { Arguments } from "../arguments.ts";
import { UsageError } from "../../std/errors.ts";
import { requireStore } from "../../app/stores.ts";
import { print } from "../terminal.ts";

/** A migration may have to rewrite a large table. */
const MIGRATION_MS = 86_400_000;

export async function run(args: Arguments): Promise<number> {
  const migrating = args.operands[0] === "migrate";
  if (migrating && args.has("json")) throw new UsageError("--json does not go with migrate");
  const database = await requireStore(migrating ? MIGRATION_MS : undefined);
  try {
    return migrating ? await migrate(database) : await status(database, args.has("json"));
  } finally {
    await database.close();
  }
}

async function migrate(database: Database): Promise<number> {
  const found = await database.migrate();
  print(`The store's schema ${found === SCHEMA_VERSION ? "already has" : "now has"} version ${SCHEMA_VERSION}.`);
  return 0;
}

async function status(database: Database, json: boolean): Promise<number> {
  const logs = await listShippedLogs(database);
  const lines = json ? [JSON.stringify(logs)] : logs.length > 0 ? logs.flatMap(describe) : ["No log was shipped yet."];
  for (const line of lines) print(printable(line));
  return logs.some(({ alarms }) => alarms.length > 0) ? 1 : 0;
}

function describe(log: ShippedLog): string[] {
  const { lines, gaps, lastReceivedAt, checkpointRows, checkpointReceivedAt, alarms } = log;
  return [
    fullName(log),
    `  ${count(lines, "line")}${gaps > 0 ? ` and ${count(gaps, "gap")}` : ""}` +
    (lastReceivedAt === null ? "" : `, the last received at ${lastReceivedAt}`),
    checkpointRows === null
      ? "  no checkpoint"
      : `  a checkpoint of ${count(checkpointRows, "row")}, received at ${checkpointReceivedAt}`,
    ...alarms.map(({ cause, receivedAt }) => `  ALARM at ${receivedAt}: ${cause}`),
  ];
}
