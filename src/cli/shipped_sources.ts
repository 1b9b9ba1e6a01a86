import type { LogSource } from "../log/source.ts";
import { LogSizes, ShippedLogSource } from "../fleet/node/log_source.ts";
import { fullName, listShippedLogs, type ShippedLog } from "../fleet/node/shipped_logs.ts";
import { NAME } from "../version.ts";
import type { Arguments } from "./arguments.ts";
import { Failure, UsageError } from "../std/errors.ts";
import { requireStore } from "../app/stores.ts";

/** Each of `names` is a host, or `HOST:NAME` for one of its logs. */
export async function findShippedSources(args: Arguments, names: readonly string[]): Promise<LogSource[]> {
  if (args.has("log")) throw new UsageError("--log names a file, and does not go with --store");
  const database = await requireStore();
  try {
    const logs = await listShippedLogs(database);
    if (logs.length === 0) {
      throw new Failure("Cannot read the store: it holds no log that this role may see", {
        hint: `on each host, run: ${NAME} ship`,
      });
    }
    // The word is not repeated: after --store, it may well be the store's URL.
    if (names.some((name) => !logs.some((log) => isNamed(log, name)))) {
      throw new Failure("Cannot read the store: it has no such host or log", {
        hint: `--store takes no value; see the names with: ${NAME} store status`,
      });
    }
    const sizes = new LogSizes(database);
    return logs.filter((log) => names.length === 0 || names.some((name) => isNamed(log, name)))
      .map((log) => new ShippedLogSource(sizes, log));
  } catch (error) {
    await database.close();
    throw error;
  }
}

function isNamed(log: ShippedLog, name: string): boolean {
  return name === log.host || name === fullName(log);
}
