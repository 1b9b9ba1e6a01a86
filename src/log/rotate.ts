import type { LogFile } from "./file.ts";
import { inspectTail, lastRow } from "./tail.ts";

/** Runs `work` under the log's lock, with the size of the live file. */
export async function whileLocked<T>(file: LogFile, work: (size: number) => T | Promise<T>): Promise<T> {
  await file.lock();
  try {
    const size = file.size() ?? (file.attach() ? file.size() : undefined);
    if (size === undefined) throw new Error("it was moved or removed while in use");
    return await work(size);
  } finally {
    file.unlock();
  }
}

/**
 * Closes the live file as a segment, and gives the segment's name: none, if the file has no rows or fewer than
 * `atLeast` bytes. It needs no secret.
 */
export async function rotateLog(
  file: LogFile,
  atLeast: number,
  warn: (message: string) => void,
): Promise<string | undefined> {
  if (await whileLocked(file, (size) => size < atLeast)) return undefined;
  // Most of the flushing is done outside the lock, so that no call waits for it.
  await file.sync();
  return await whileLocked(file, async (found) => {
    const size = inspectTail(file, found, warn).repair();
    if (size < atLeast || !lastRow(file, size)) return undefined;
    await file.sync();
    const segment = file.rotate();
    file.attach();
    return segment;
  });
}
