import type { Home } from "../home/home.ts";
import { readIdentity } from "../home/identity.ts";
import { readMappingUnder } from "../home/mapping_file.ts";
import { readPolicyFiles } from "../home/policy_files.ts";
import { eventRow } from "../log/event.ts";
import { variable } from "../os/env.ts";
import type { Warn } from "../std/errors.ts";
import type { JsonObject } from "../std/json.ts";
import { startCheckpoints } from "./checkpoints.ts";
import { openLog } from "./open_pipeline.ts";

interface EventSettings {
  readonly home: Home;
  /** In place of `WARLOG_AUDIT_LOG` and the home's log. */
  readonly logPath?: string;
  readonly warn: Warn;
}

/**
 * For a command such as `login`: stores one event's row durably, and signs a checkpoint. Throws if the row cannot be
 * stored. Gives false, and writes nothing, if the home's default mapping keeps the log to plain Warlog 1.0.
 */
export async function recordEvent(settings: EventSettings, kind: string, evidence: JsonObject): Promise<boolean> {
  const { warn } = settings;
  const home = settings.home.require();
  // A broken policy file must not keep a command such as `off` from leaving its trace.
  const files = await readPolicyFiles(home).catch(() => readPolicyFiles(undefined)).catch(() => []);
  const mapping = await readMappingUnder(files, home.defaultMapping);
  if (!mapping.extensions) return false;
  const identity = await readIdentity(home, warn, files);
  const logPath = settings.logPath ?? variable("WARLOG_AUDIT_LOG") ?? home.log;
  const log = await openLog({ identity, logPath, durability: "fsync", warn }, mapping);
  const checkpoints = await startCheckpoints({ home, log, logPath, identity, warn });
  try {
    await log.append(eventRow(kind, evidence));
  } finally {
    await log.close();
    await checkpoints?.close();
  }
  return true;
}
