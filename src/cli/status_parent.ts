import { spawn } from "node:child_process";
import process from "node:process";
import { within } from "../bytes/later.ts";
import { causeOf } from "../bytes/text.ts";
import type { Companion, OpenLog } from "./audit.ts";
import { findSignerKey } from "./checkpoint_key.ts";
import { readPort, statusToken } from "./status_access.ts";
import { type Briefing, FOR_PROXY } from "./status_pipe.ts";
import { warn } from "./terminal.ts";
import { childEnvironment } from "./variables.ts";

const START_MS = 2000;
const STOP_MS = 1000;

/** The proxy's side of `wrap --status`. Whatever goes wrong with the endpoint is a warning. */
export async function launchStatus(open: OpenLog): Promise<Companion | undefined> {
  const { args, home, policy, log, logPath, identity: { secret, salt }, upstream } = open;
  const port = readPort(args, "status") ?? 0;
  const carryOn = (cause: string): void => warn(`${cause}; the proxy carries on with no status endpoint`);
  let briefing: Briefing;
  try {
    const proxy = { server: args.text("name") ?? policy.connector.id, upstream, mapping: policy.hash };
    const checkpointKey = (await findSignerKey(home))?.verifier.toString();
    briefing = { port, logPath, secret, salt, checkpointKey, proxy, ...statusToken(logPath) };
  } catch (error) {
    carryOn(causeOf(error));
    return undefined;
  }

  // A compiled binary is its own script.
  const script = process.versions.bun === undefined ? process.argv.slice(1, 2) : [];
  const store = Object.entries(process.env).filter(([name]) => name.startsWith("WARLOG_STORE_URL"));
  const child = spawn(process.execPath, [...script, "serve"], {
    env: { ...childEnvironment(), ...Object.fromEntries(store), [FOR_PROXY]: "1" },
    stdio: ["pipe", "pipe", "inherit"],
    windowsHide: true,
  });
  let closing = false;
  const ready = Promise.withResolvers<void>(), ended = Promise.withResolvers<void>();
  const end = (cause: string | undefined): void => {
    if (cause !== undefined && !closing) carryOn(cause);
    ready.resolve();
    ended.resolve();
  };
  child.on("error", (error) => end(`Cannot start the status endpoint: ${causeOf(error)}`));
  child.on("exit", (code, signal) => {
    // Ctrl-C reaches both processes.
    end(code === 0 || signal === "SIGINT" ? undefined : `The status endpoint ended with ${code ?? signal}`);
  });
  child.stdin.on("error", () => undefined).write(`${JSON.stringify(briefing)}\n`);
  child.stdout.on("data", () => {
    ready.resolve();
    child.stdin.write(`${JSON.stringify(log.failure ?? null)}\n`);
  });
  await within(START_MS, ready.promise);
  return {
    async close(): Promise<void> {
      closing = true;
      child.stdin.end();
      if (!await within(STOP_MS, ended.promise)) child.kill("SIGKILL");
    },
  };
}
