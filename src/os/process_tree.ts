import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { join } from "node:path";
import process from "node:process";

const WINDOWS = process.platform === "win32";

/** On Unix a server leads a process group of its own, so that one signal reaches all that its launcher started. */
export const OWN_GROUP: boolean = !WINDOWS;

/**
 * A shell script that waits for the end of its stdin, which comes however the proxy dies, and then kills the server's
 * process group.
 */
const WATCHDOG = 'read _; sleep 1; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"';

/** A server with all the processes that it started. */
export class ProcessTree {
  readonly #pid: number;
  readonly #watchdog: ChildProcess | undefined;

  constructor(pid: number) {
    this.#pid = pid;
    // A client may SIGKILL the proxy or its process group, which misses the server's own group. Windows needs no
    // watchdog: the runtime puts children in a job object that ends with the proxy.
    if (WINDOWS) return;
    this.#watchdog = spawn("/bin/sh", ["-c", WATCHDOG, String(pid)], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      cwd: "/",
      env: { PATH: "/usr/bin:/bin" },
    });
    // A machine with no shell is a container, where every process ends with the proxy anyway.
    this.#watchdog.on("error", () => undefined).unref();
  }

  /** Returns false if no process is left. Signal 0 only checks for that. */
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

  /** Stops the watchdog. Call once the tree has ended, before its process group id can be reused. */
  release(): void {
    this.#watchdog?.kill("SIGKILL");
  }
}
