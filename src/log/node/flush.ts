import { open } from "node:fs/promises";
import process from "node:process";
import { sleep } from "../../std/async.ts";
import { errorCode, systemCause } from "../../os/errors.ts";

/** A writer rolls back a failed write with its very next system call. */
const ROLLBACK_MS = 50;
/** No live file, for a moment in each rotation; or one that cannot be flushed because nothing here can write it. */
const NOTHING_TO_FLUSH = ["ENOENT", "EROFS", "EINVAL"];

/** Flushes a log without the writers' lock, and waits until any write that failed has been rolled back. */
export async function settleLog(path: string): Promise<void> {
  await Promise.all([flushLog(path), sleep(ROLLBACK_MS)]);
}

/** Flushes the live file, without the writers' lock. */
export async function flushLog(path: string): Promise<void> {
  try {
    // Windows flushes only through a handle that may write.
    const file = await open(path, process.platform === "win32" ? "r+" : "r");
    await file.datasync().finally(() => file.close());
  } catch (error) {
    if (!NOTHING_TO_FLUSH.includes(errorCode(error) ?? "")) {
      throw new Error(`Cannot flush ${path}: ${systemCause(error)}`);
    }
  }
}
