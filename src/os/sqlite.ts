import { closeSync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { type Later, sleep } from "../std/async.ts";
import { errorCode } from "./errors.ts";
import { PRIVATE_FILE } from "./files.ts";

export const PATIENCE_MS = 10_000;
/** Another writer is mostly done within microseconds, and a timer takes a millisecond. */
export const QUICK_TRIES = 20;
const SQLITE_BUSY = 5;
/** SQLITE_ERROR, which a missing table gives, SQLITE_CORRUPT and SQLITE_NOTADB. */
const DAMAGE = [1, 11, 26];

/** Opens a database that only this user can read. SQLite gives its side files the same mode. */
export function openDatabase(path: string): DatabaseSync {
  createIfAbsent(path);
  return new DatabaseSync(path);
}

export function createIfAbsent(path: string): void {
  try {
    // Never open a file that exists: closing it would drop the locks that this process holds on it.
    closeSync(openSync(path, "wx", PRIVATE_FILE));
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
}

/** SQLite's primary result code. Undefined for an error that is not SQLite's. */
export function resultCode(error: unknown): number | undefined {
  const known = error instanceof Error && "errcode" in error;
  return known && typeof error.errcode === "number" ? error.errcode & 0xff : undefined;
}

export function isBusy(error: unknown): boolean {
  return resultCode(error) === SQLITE_BUSY;
}

export function isDamaged(error: unknown): boolean {
  return DAMAGE.includes(resultCode(error) ?? 0);
}

/** Runs `work` once no other process is in its way. SQLite's own waiting would stall all other traffic. */
export function whenFree<T>(work: () => T, deadline?: number): Later<T> {
  for (let tries = deadline === undefined ? QUICK_TRIES : 2; tries > 0; tries--) {
    try {
      return work();
    } catch (error) {
      if (!isBusy(error)) throw error;
    }
  }
  const end = deadline ?? performance.now() + PATIENCE_MS;
  if (performance.now() > end) throw new Error(`another process has held its lock for ${PATIENCE_MS / 1000} s`);
  return sleep(1).then(() => whenFree(work, end));
}
