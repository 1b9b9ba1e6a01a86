import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsync,
  fsyncSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import process from "node:process";
import { errorCode } from "./errors.ts";
import { PRIVATE_FILE, syncFolder } from "./files.ts";

/** Gives a new file the log's owner and mode, so that whoever could read or write the log still can. */
export function inheritAccess(fd: number, log: Stats): void {
  if (process.platform === "win32") return;
  try {
    fchownSync(fd, process.getuid?.() === 0 ? log.uid : -1, log.gid);
  } catch (error) {
    // We are not in the log's group. Its rights must not go to a group of ours.
    if (errorCode(error) === "EPERM") return fchmodSync(fd, log.mode & 0o606);
    throw error;
  }
  fchmodSync(fd, log.mode & 0o666);
}

/** The caller holds a lock, so one name for the draft will do, and a crash leaves no more than one. */
function openDraft(path: string, content: string, log: Stats): number {
  rmSync(`${path}.tmp`, { force: true });
  const fd = openSync(`${path}.tmp`, "wx", PRIVATE_FILE);
  try {
    inheritAccess(fd, log);
    writeFileSync(fd, content);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** Replaces a file beside a log, whole and durably. */
export function replaceSideFile(path: string, content: string, log: Stats): void {
  const fd = openDraft(path, content, log);
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
  renameSync(`${path}.tmp`, path);
  syncFolder(dirname(path));
}

/** The same, but calls go on while the disk works. */
export async function replaceSideFileLater(path: string, content: string, log: Stats): Promise<void> {
  await flushAndClose(openDraft(path, content, log));
  renameSync(`${path}.tmp`, path);
  if (process.platform !== "win32") await flushAndClose(openSync(dirname(path), "r"));
}

function flushAndClose(fd: number): Promise<void> {
  return new Promise<void>((resolve, reject) => fsync(fd, (error) => error ? reject(error) : resolve()))
    .finally(() => closeSync(fd));
}
