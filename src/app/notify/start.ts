import { once } from "node:events";
import process from "node:process";
import { Notifier, type RunningSender } from "../../notify/node/notifier.ts";
import type { NotifySettings } from "../../policy/policy.ts";
import { machineSettings } from "../../policy/combine.ts";
import type { BackgroundTask, OpenLog } from "../open_audit.ts";

/** Set to a `SenderJob` as JSON, it makes the `notify` command a sender. Unlike argv, other users cannot read it. */
export const SENDER_VARIABLE = "WARLOG_NOTIFY_SENDER";

export interface SenderJob {
  readonly home: string | undefined;
  readonly logPath: string;
  readonly target: NotifySettings;
}

/** Tells the policy's `notify` entries of the rows that this process writes. */
export function startNotifications({ home, log, logPath, pipeline, identity, warn }: OpenLog): BackgroundTask {
  const notifier = new Notifier({
    logPath,
    targets: () => machineSettings(pipeline.policy().files).notify,
    requester: identity.actorId,
    startSender: (target) => startSender({ home: home?.path, logPath, target }),
    warn,
  });
  log.onWrite(notifier.wrote);
  return notifier;
}

/** The sender has a session of its own and none of our pipes, so a host neither waits for it nor ends it with us. */
async function startSender(job: SenderJob): Promise<RunningSender> {
  const { spawn } = await import("node:child_process");
  // A compiled binary is its own script.
  const script = process.versions.bun === undefined ? process.argv.slice(1, 2) : [];
  const child = spawn(process.execPath, [...script, "notify"], {
    env: { ...process.env, [SENDER_VARIABLE]: JSON.stringify(job) },
    stdio: "ignore",
    detached: true,
    windowsHide: true,
  });
  const sender = { ended: false };
  child.on("exit", () => sender.ended = true).unref();
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  return sender;
}
