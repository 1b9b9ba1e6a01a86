import { resolve } from "node:path";
import process from "node:process";
import { RequestIndex } from "../approval/request_index.ts";
import type { Home } from "../home/home.ts";
import { type Identity, readIdentity } from "../home/identity.ts";
import { readMapping } from "../home/mapping_file.ts";
import { IndexUpdater } from "../log/index_updater.ts";
import type { Durability, LogWriter } from "../log/writer.ts";
import { variable } from "../os/env.ts";
import { blamesSideFile } from "../os/errors.ts";
import type { Policy } from "../policy/policy.ts";
import { Failure, UsageError, type Warn } from "../std/errors.ts";
import { causeOf } from "../std/text.ts";
import { startCheckpoints } from "./checkpoints.ts";
import { openPipeline } from "./open_pipeline.ts";
import { openStore } from "./stores.ts";
import type { Pipeline } from "../call/pipeline.ts";

export interface AuditSettings {
  readonly home: Home | undefined;
  /** Without it, the home's mapping for `serverName` applies. */
  readonly mappingPath?: string;
  readonly serverName?: string;
  readonly strict?: boolean;
  readonly hideRefused?: boolean;
  readonly durability: Durability;
  readonly rotateAt?: number;
  readonly statusPort?: number;
  /** The server, in words that are safe to show. */
  readonly upstream: string;
  readonly warn: Warn;
}

/** Policy and log, ready for calls. */
export interface Audit {
  readonly pipeline: Pipeline;
  /** Stores and signs the last rows. It may be called more than once. */
  close(): Promise<void>;
}

/** What the checkpoint signer and the status endpoint need from an open proxy. */
export interface OpenLog extends AuditSettings {
  readonly server: string;
  readonly policy: Policy;
  readonly log: LogWriter;
  readonly logPath: string;
  readonly identity: Identity;
}

/** Work that runs beside the calls. It is closed once the log has stored its last row. */
export interface BackgroundTask {
  close(): Promise<void>;
}

/** Reads and checks everything that must be right before a server starts: variables, mapping, keys and log. */
export async function openAudit(settings: AuditSettings): Promise<Audit> {
  const { serverName, statusPort, warn } = settings;
  const home = settings.home?.require();
  const mappingPath = settings.mappingPath ?? home?.mapping(serverName);
  if (mappingPath === undefined) throw new UsageError("--mapping or --home is required");
  const identity = await readIdentity(home, warn);
  const mapping = await readMapping(mappingPath);
  const policy = settings.strict ? { ...mapping, unmapped: "refuse" as const } : mapping;
  const logPath = resolve(variable("WARLOG_AUDIT_LOG") ?? home?.log ?? "warlog-mcp-audit.jsonl");
  const { pipeline, log } = await openPipeline({ ...settings, policy, identity, logPath, openStore }).catch((error) => {
    if (error instanceof Failure || blamesSideFile(error)) throw error;
    throw new Failure(causeOf(error), { hint: "to use another log, set WARLOG_AUDIT_LOG" });
  });
  hurryOnSignal(log);
  const open = { ...settings, server: serverName ?? policy.connector.id, policy, log, logPath, identity };
  const indexUpdater = new IndexUpdater(log.index(new RequestIndex()));
  log.onWrite(indexUpdater.wrote);
  const tasks = [await startCheckpoints(open), indexUpdater];
  if (statusPort !== undefined) tasks.push(await (await import("./status/parent.ts")).launchStatus(open, statusPort));
  async function close(): Promise<void> {
    log.hurry();
    await pipeline.close();
    await log.close();
    for (const task of tasks) await task?.close();
  }
  let closed: Promise<void> | undefined;
  return { pipeline, close: () => closed ??= close() };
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
