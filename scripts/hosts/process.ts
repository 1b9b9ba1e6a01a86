import { spawn, type SpawnOptions } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 90_000;

export interface Ended {
  /** The exit status, or the signal that ended the program. */
  readonly status: number | string;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a program with no input. `options.signal` sends it `options.killSignal`. */
export function execute([command = "", ...args]: readonly string[], options: SpawnOptions = {}): Promise<Ended> {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => output[name] += text);
  }
  return new Promise((resolve, reject) => {
    child.on("error", (error) => error.name === "AbortError" || reject(error));
    child.on("close", (code, signal) => resolve({ status: code ?? signal ?? "unknown", ...output }));
  });
}

/** Runs a program that must succeed, and gives its stdout. */
export async function output(argv: readonly string[], options: SpawnOptions = {}): Promise<string> {
  const { status, stdout, stderr } = await execute(argv, options);
  if (status !== 0) throw new Error(`${argv.join(" ")} ended with ${status}\n${stdout}${stderr}`);
  return stdout;
}

/** Polls until `probe` gives a truthy value, and gives that value. */
export async function waitFor<T>(what: string, probe: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}`);
}
