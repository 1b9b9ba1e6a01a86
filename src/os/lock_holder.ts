import { readFileSync } from "node:fs";
import { printable } from "../std/text.ts";

/** The byte of a `-shm` file that SQLite locks for a write transaction. */
const WRITE_BYTE = "120";

export interface LockHolder {
  readonly pid: number;
  readonly command: string;
  /** Stopped by a signal or a debugger. */
  readonly suspended: boolean;
}

/** The process that has SQLite's write lock on the `-shm` file with this inode. Only Linux tells. */
export function findLockHolder(inode: number): LockHolder | undefined {
  try {
    for (const line of readFileSync("/proc/locks", "utf8").split("\n")) {
      const [, , , kind, pid, file, start] = line.split(/\s+/);
      if (kind !== "WRITE" || start !== WRITE_BYTE || !file?.endsWith(`:${inode}`)) continue;
      const [, command = "", state = ""] = /\((.*)\) (\w)/s.exec(readFileSync(`/proc/${pid}/stat`, "utf8")) ?? [];
      return { pid: Number(pid), command: printable(command), suspended: state.toUpperCase() === "T" };
    }
  } catch {
    // There is no /proc, or it hides the process.
  }
  return undefined;
}
