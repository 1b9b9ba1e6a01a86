import { resolve } from "node:path";
import process from "node:process";
import { causeOf, encode } from "../bytes/text.ts";
import { IndexUpdater } from "../log/index_updater.ts";
import { LogWriter } from "../log/writer.ts";
import { blamesSideFile } from "../os/errors.ts";
import { facilitiesOf } from "../os/facilities.ts";
import { nodeHashing } from "../os/hashing.ts";
import { openLogFile } from "../os/log_file.ts";
import type { Policy } from "../policy/policy.ts";
import type { Stations } from "../proxy/call.ts";
import { Ledger } from "../proxy/ledger.ts";
import { openStations } from "../proxy/stations.ts";
import { openStore } from "./approval_store.ts";
import type { Arguments } from "./arguments.ts";
import { Failure, UsageError } from "./errors.ts";
import { Home } from "./home.ts";
import { type Identity, readIdentity } from "./identity.ts";
import { readMapping } from "./mapping_file.ts";
import { warn } from "./terminal.ts";
import { variable } from "./variables.ts";
import { startCheckpoints } from "./wrap_checkpoints.ts";
import { startStatus } from "./wrap_status.ts";

/** Policy and log, ready for calls. */
export interface Audit {
  readonly stations: Stations;
  close(): Promise<void>;
}

/** What those who work beside the relay know of it. */
export interface OpenLog {
  readonly args: Arguments;
  readonly home: Home | undefined;
  readonly policy: Policy;
  readonly log: LogWriter;
  readonly logPath: string;
  readonly identity: Identity;
  /** The server, in words that are safe to show. */
  readonly upstream: string;
}

/** Work that goes on beside the relay. It is closed once the log has stored its last row. */
export interface Companion {
  close(): Promise<void>;
}

/** Everything that must be right before a server starts: variables, mapping, keys and log. */
export async function openAudit(args: Arguments, upstream: string): Promise<Audit> {
  const home = Home.given(args)?.require();
  const serverName = args.text("name");
  const mappingPath = args.text("mapping") ?? home?.mapping(serverName);
  if (mappingPath === undefined) throw new UsageError("--mapping or --home is required");
  const identity = await readIdentity(home);
  const mapping = await readMapping(mappingPath);
  const policy = args.has("strict") ? { ...mapping, unmapped: "refuse" as const } : mapping;

  const { secret, salt, ...actor } = identity;
  const author = { tenantId: policy.tenantId, connector: policy.connector, ...actor };
  const logPath = resolve(variable("WARLOG_AUDIT_LOG") ?? home?.log ?? "warlog-mcp-audit.jsonl");
  const durability = args.text("durability") === "os" ? "os" : "fsync";
  const rotateAt = args.size("rotate-at");
  const shared = { author, hashing: nodeHashing, warn };
  let log: LogWriter;
  try {
    log = await LogWriter.open(await openLogFile(logPath), { ...shared, secret: encode(secret), durability, rotateAt });
  } catch (error) {
    throw new Failure(causeOf(error), {
      hint: blamesSideFile(error) ? undefined : "to use another log, set WARLOG_AUDIT_LOG",
    });
  }
  hurryOnSignal(log);
  const facilities = { ...facilitiesOf(logPath), openStore: () => openStore(logPath) };
  const hideRefused = args.has("hide-refused");
  const stations = await openStations({ ...shared, policy, log, salt, serverName, hideRefused, facilities });
  const open = { args, home, policy, log, logPath, identity, upstream };
  const indexUpdater = new IndexUpdater(log.index(new Ledger()));
  log.onWrite(indexUpdater.wrote);
  const companions = [await startCheckpoints(open), indexUpdater, await startStatus(open)];
  return {
    stations,
    async close(): Promise<void> {
      log.hurry();
      await stations.close();
      await log.close();
      for (const companion of companions) await companion?.close();
    },
  };
}

/** After a signal, the rows of open calls must not wait out another process's lock. The signal keeps its usual effect. */
function hurryOnSignal(log: LogWriter): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.prependOnceListener(signal, () => {
      log.hurry();
      if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
    });
  }
}
