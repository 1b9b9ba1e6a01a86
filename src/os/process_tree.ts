import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { join } from "node:path";
import process from "node:process";

const WINDOWS = process.platform === "win32";

/** On Unix a server leads a process group of its own, so that one signal reaches all that its launcher started. */
export const OWN_GROUP: boolean = !WINDOWS;

/** Waits for the end of its input, which comes when we die, however we die. Then it stops the group. */
const WATCHDOG = 'read _; sleep 1; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"';

/** A server with all the processes that it started. */
export class ProcessTree {
  readonly #pid: number;
  readonly #watchdog: ChildProcess | undefined;

  constructor(pid: number) {
    this.#pid = pid;
    // Clients kill without warning, and their own group kill misses a server in another group. On Windows the
    // runtime puts children in a job that ends with us.
    if (WINDOWS) return;
    this.#watchdog = spawn("/bin/sh", ["-c", WATCHDOG, String(pid)], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      cwd: "/",
      env: { PATH: "/usr/bin:/bin" },
    });
    // A host with no shell is a container, where everything ends with us anyway.
    this.#watchdog.on("error", () => undefined).unref();
  }

  /** False if no process is left. Signal 0 only asks. */
  signal(signal: NodeJS.Signals | 0): boolean {
    if (WINDOWS) {
      const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
      const args = ["/pid", String(this.#pid), "/t", "/f"];
      return signal !== 0 && spawnSync(taskkill, args, { stdio: "ignore", windowsHide: true }).status === 0;
    }
    try {
      return process.kill(-this.#pid, signal);
    } catch {
      return false;
    }
  }

  /** Call once the tree has ended, before its number can go to another process. */
  release(): void {
    this.#watchdog?.kill("SIGKILL");
  }
}
