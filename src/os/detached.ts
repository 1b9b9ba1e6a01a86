import { once } from "node:events";
import process from "node:process";

/**
 * Starts this program again, in a session of its own and with none of our pipes, so that a host neither waits for it nor
 * ends it with us.
 */
export async function startDetached(
  args: readonly string[],
  env: Readonly<Record<string, string>> = {},
): Promise<{ readonly ended: boolean }> {
  const { spawn } = await import("node:child_process");
  // A compiled binary is its own script.
  const script = process.versions.bun === undefined ? process.argv.slice(1, 2) : [];
  const child = spawn(process.execPath, [...script, ...args], {
    env: { ...process.env, ...env },
    stdio: "ignore",
    detached: true,
    windowsHide: true,
  });
  const state = { ended: false };
  child.on("exit", () => state.ended = true).unref();
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  return state;
}
