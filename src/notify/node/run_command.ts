import { once } from "node:events";
import { spawn } from "cross-spawn";
import { childEnvironment } from "../../os/env.ts";
import { errorCode, systemCause } from "../../os/errors.ts";
import { within } from "../../std/async.ts";
import type { OutgoingNotice } from "../message.ts";

const COMMAND_TIMEOUT_MS = 30_000;

/**
 * Runs a target's command with the message on stdin. The title and the text are in its environment too, for a command
 * that cannot read JSON. What it prints may hold a secret, so it goes only to this process's stderr.
 */
export async function runCommand(
  [program = "", ...args]: readonly string[],
  message: OutgoingNotice,
  cwd: string,
): Promise<void> {
  const { title, text } = message;
  const env = { ...childEnvironment(), WARLOG_TITLE: title, WARLOG_BODY: text.slice(title.length + 1) };
  const child = spawn(program, args, { cwd, env, stdio: ["pipe", "ignore", "inherit"], windowsHide: true });
  // A command need not read its input.
  child.stdin?.on("error", () => undefined).end(`${JSON.stringify(message)}\n`);
  const exit = once(child, "exit").catch((error) => {
    throw new Error(
      errorCode(error) === "ENOENT" ? "it was not found" : `it cannot be started (${systemCause(error)})`,
    );
  });
  if (!await within(COMMAND_TIMEOUT_MS, exit)) {
    child.kill("SIGKILL");
    throw new Error(`it did not end within ${COMMAND_TIMEOUT_MS / 1000} s`);
  }
  const [status, signal] = await exit;
  if (status !== 0) throw new Error(status === null ? `it was ended by ${signal}` : `it exited with status ${status}`);
}
