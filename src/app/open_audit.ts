import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { resolve } from "node:path";
import process from "node:process";
import { RequestIndex } from "../approval/request_index.ts";
import type { CallContext } from "../call/context.ts";
import type { Pipeline } from "../call/pipeline.ts";
import { type Identity, readIdentity } from "../home/identity.ts";
import { type PolicySources, PolicyWatcher } from "../home/policy_watcher.ts";
import { eventRow } from "../log/event.ts";
import { IndexUpdater } from "../log/index_updater.ts";
import { beside } from "../log/node/side_path.ts";
import type { Durability, LogWriter } from "../log/writer.ts";
import { userName, variable } from "../os/env.ts";
import { blamesSideFile } from "../os/errors.ts";
import { machineSettings } from "../policy/combine.ts";
import type { Policy } from "../policy/policy.ts";
import { Failure, type Warn } from "../std/errors.ts";
import { causeOf } from "../std/text.ts";
import { startCheckpoints } from "./checkpoints.ts";
import { openLog, openPipeline } from "./open_pipeline.ts";
import { PolicyInForce } from "./policy_in_force.ts";
import { openStore } from "./stores.ts";
import type { Enforceable } from "../call/screen.ts";
import { startLogUpkeep } from "./log_upkeep.ts";

export interface AuditSettings extends PolicySources {
  readonly hideRefused?: boolean;
  readonly durability: Durability;
  readonly rotateAt?: number;
  readonly statusPort?: number;
  /** The server, in words that are safe to show. */
  readonly upstream: string;
  /** Set for a process that governs one call and ends. */
  readonly via?: "hook";
  readonly canEnforce?: Enforceable;
  /** What the caller knows of its calls, besides the user, the machine and the working folder. */
  readonly context?: CallContext;
  readonly warn: Warn;
}

/** Policy and log, ready for calls. */
export interface Audit {
  readonly pipeline: Pipeline;
  readonly log: LogWriter;
  readonly logPath: string;
  readonly identity: Identity;
  /** Stores and signs the last rows. It may be called more than once. */
  close(): Promise<void>;
}

/** What background work, such as the checkpoint signer and the status endpoint, needs from an open proxy. */
export interface OpenLog extends AuditSettings {
  readonly server: string;
  /** The policy at the start. `pipeline.policy()` gives the one in force. */
  readonly policy: Policy;
  readonly pipeline: Pipeline;
  readonly log: LogWriter;
  readonly logPath: string;
  readonly identity: Identity;
}

/** Work that runs beside the calls. It is closed once the log has stored its last row. */
export interface BackgroundTask {
  close(): Promise<void>;
}

/** Reads and checks everything that must be right before a server starts: policy, variables, keys and log. */
export async function openAudit(settings: AuditSettings): Promise<Audit> {
  const { via, statusPort, warn } = settings;
  const home = settings.home?.require();
  const watcher = await PolicyWatcher.read(settings);
  const policy = watcher.policy();
  const identity = await readIdentity(home, warn, policy.files);
  const logPath = resolve(variable("WARLOG_AUDIT_LOG") ?? home?.log ?? "warlog-mcp-audit.jsonl");
  const log = await openLog({ ...settings, identity, logPath }, policy).catch((error) => {
    const hint = blamesSideFile(error) || via ? undefined : "to use another log, set WARLOG_AUDIT_LOG";
    throw new Failure(causeOf(error), { hint });
  });
  hurryOnSignal(log);
  const inForce = await PolicyInForce.open({ log, logPath, secret: identity.secret, warn }, policy);
  watcher.markInForce();
  const pipeline = await openPipeline({
    ...settings,
    log,
    logPath,
    identity,
    policy: inForce.policy,
    sealer: inForce.sealer,
    context: { ...systemContext(), ...settings.context },
    hasHome: home !== undefined,
    openStore: (path) => openStore("machine", path, home),
  });
  const open = { ...settings, server: policy.server, policy, pipeline, log, logPath, identity };
  const indexUpdater = new IndexUpdater(log.index(new RequestIndex()));
  log.onWrite(indexUpdater.wrote);
  const upkeep = startLogUpkeep(open);
  inForce.onChange(upkeep.follow);
  const tasks = [await startCheckpoints(open), indexUpdater, upkeep];
  if (statusPort !== undefined) tasks.push(await (await import("./status/parent.ts")).launchStatus(open, statusPort));
  if (policy.files.length > 0 || home) tasks.unshift((await import("./notify/start.ts")).startNotifications(open));
  const expiry = await startContentExpiry(open);
  inForce.onChange(() => pipeline.pins.forget());
  if (!via) watcher.watch(inForce);
  if (!via && home) await markForHooks(open);
  async function close(): Promise<void> {
    log.hurry();
    await watcher.close();
    await expiry?.close();
    await pipeline.close();
    await log.close();
    inForce.close();
    for (const task of tasks) await task?.close();
  }
  let closed: Promise<void> | undefined;
  return { pipeline, log, logPath, identity, close: () => closed ??= close() };
}

async function markForHooks({ logPath, server, warn }: OpenLog): Promise<void> {
  try {
    (await import("../hook/node/proxy_marks.ts")).markProxy(logPath, server);
  } catch (error) {
    warn(`a host's hook may record this server's calls a second time: ${causeOf(error)}`);
  }
}

function systemContext(): CallContext {
  // Claude Code tells a server its conversation only here. After /clear, that is the first one of the process.
  const conversation = variable("CLAUDE_CODE_SESSION_ID")?.slice(0, 200);
  return { user: userName(), machine: hostname(), cwd: process.cwd(), conversation };
}

/** Content is deleted after `keep` by whichever proxy runs, also once the policy has stopped keeping any. */
async function startContentExpiry({ pipeline, log, logPath, warn }: OpenLog): Promise<BackgroundTask | undefined> {
  if (pipeline.policy().files.length === 0 && !existsSync(beside(logPath, "content"))) return undefined;
  return (await import("../content/node/expire.ts")).startExpiry({
    logPath,
    keepMs: () => machineSettings(pipeline.policy().files).content?.keepMs,
    record: pipeline.policy().extensions ? (kind, evidence) => log.append(eventRow(kind, evidence)) : undefined,
    warn,
  });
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
