import { resolve } from "node:path";
import process from "node:process";
import { causeOf, count, printable } from "../../std/text.ts";
import { keepShipping, type ShippingRun } from "../../fleet/keep_shipping.ts";
import { Shipper } from "../../fleet/shipper.ts";
import { Alarm } from "../../fleet/replica.ts";
import { MissingSegment } from "../../log/source.ts";
import { FileLogSource } from "../../log/node/source.ts";
import type { Database } from "../../fleet/node/database.ts";
import { link, PostgresReplica } from "../../fleet/node/replica.ts";
import { settleLog } from "../../log/node/flush.ts";
import type { Arguments } from "../arguments.ts";
import { UsageError } from "../../std/errors.ts";
import { requireStore } from "../../app/stores.ts";
import { print, warn } from "../terminal.ts";
import { findLog } from "../home_flags.ts";

export async function run(args: Arguments): Promise<number> {
  const given = args.operands.length > 0 ? [...args.list("log"), ...args.operands] : [findLog(args)];
  if (given.some((word) => word.includes("://"))) throw new UsageError("the store's URL goes in WARLOG_STORE_URL");
  const paths = [...new Set(given.map((path) => resolve(path)))];
  if (args.has("name") && paths.length > 1) throw new UsageError("--name belongs to one log");
  const database = await requireStore();
  const stopping = new AbortController();
  const follow = args.has("follow");
  if (follow) { for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort()); }
  try {
    const shipped = await Promise.all(paths.map(async (path) => {
      const done = await ship(path, args, database, { follow, stop: stopping.signal, warn });
      // Exit, so that a service manager sees the failure. The other logs get their last round first.
      if (!done && follow) stopping.abort();
      return done;
    }));
    return shipped.includes(false) ? 1 : 0;
  } finally {
    await database.close();
  }
}

async function ship(path: string, args: Arguments, database: Database, run: ShippingRun): Promise<boolean> {
  const replica = new PostgresReplica(database, args.text("name") ?? path);
  const source = new FileLogSource(path);
  const settle = (): Promise<void> => settleLog(path);
  const shipper = new Shipper({ source, replica, link, settle, skipMissing: args.has("skip-missing"), warn });
  try {
    await keepShipping(shipper, run);
    const { added, stored } = shipper.progress;
    print(printable(`${path}: ${count(added, "line")} shipped, ${count(stored, "line")} in the store`));
    return true;
  } catch (error) {
    if (error instanceof Alarm) {
      warn(`ALARM ${path} no longer matches what was stored: ${error.message}`);
      warn("hint: the stored copy is unchanged; if this is a new log at an old path, ship it with --name");
      await replica.raise(error.message).catch((failure) => warn(`the alarm was not stored: ${causeOf(failure)}`));
    } else if (error instanceof MissingSegment) {
      warn(`Cannot ship ${path}: ${error.message}, and it was never shipped`);
      warn("hint: put it back, or pass --skip-missing to record a gap that can never be filled");
    } else warn(causeOf(error));
    return false;
  }
}
