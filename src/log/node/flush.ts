import { open } from "node:fs/promises";
import process from "node:process";
import { sleep } from "../../std/async.ts";
import { errorCode, systemCause } from "../../os/errors.ts";

/** A writer takes back a failed write with its very next system call. */
const TAKE_BACK_MS = 50;
/** No live file, for a moment in each rotation; or one that cannot be flushed because nothing here can write it. */
const NOTHING_TO_FLUSH = ["ENOENT", "EROFS", "EINVAL"];

/** Flushes what writers have put in a log, without their lock. A closed segment was flushed when it was closed. */
export async function settleLog(path: string): Promise<void> {
  await Promise.all([flushLog(path), sleep(TAKE_BACK_MS)]);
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
