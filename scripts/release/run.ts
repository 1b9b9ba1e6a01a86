import { spawnSync, type SpawnSyncOptions } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { causeOf } from "../../src/std/text.ts";

const PATIENCE_MS = 15 * 60_000;

/** Runs a program to its end, and gives its output. Throws, with what it said, unless it succeeds. */
export function run([command = "", ...args]: readonly string[], options: SpawnSyncOptions = {}): string {
  const result = spawnSync(command, args, {
    timeout: PATIENCE_MS,
    killSignal: "SIGKILL",
    ...options,
    encoding: "utf8",
  });
  if (result.status === 0) return result.stdout;
  const said = `${result.stdout ?? ""}${result.stderr ?? ""}`.trim().slice(-2000);
  const cause = result.error?.message ?? `it ended with ${result.signal ?? result.status}`;
  throw new Error(`Cannot run ${[command, ...args].join(" ")}: ${cause}\n${said}`.trimEnd());
}

/** A folder that is removed at the end of its `using` block. */
export function temporaryFolder(parent: string = tmpdir()): Disposable & { readonly path: string } {
  const path = realpathSync(mkdtempSync(join(parent, "warlog-release-")));
  return { path, [Symbol.dispose]: (): void => rmSync(path, { recursive: true, force: true, maxRetries: 5 }) };
}

/** Runs a task's body. A failure is told in a message, with no stack. */
export async function task(body: () => Promise<void> | void): Promise<void> {
  try {
    await body();
  } catch (error) {
    console.error(causeOf(error));
    Deno.exitCode = 1;
  }
}
