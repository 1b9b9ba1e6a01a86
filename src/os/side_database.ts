import type { DatabaseSync } from "node:sqlite";
import { SideFileError, systemCause } from "./errors.ts";
import { isBusy, isDamaged, openDatabase, resultCode } from "./sqlite.ts";

/** What a database beside the log holds. Its version is SQLite's `user_version`. */
export interface Layout {
  readonly version: number;
  readonly settings: string;
  readonly tables: string;
}

/** SQLITE_READONLY and SQLITE_CANTOPEN. */
const NO_ACCESS = [8, 14];

const paths = new WeakMap<DatabaseSync, string>();

/**
 * Opens the database, and lays it out if it is new. Throws SQLite's error if another process is in the way. Any other
 * error names the file.
 */
export function openSideDatabase(path: string, { version, settings, tables }: Layout): DatabaseSync {
  let database: DatabaseSync | undefined;
  try {
    const opened = database = openDatabase(path);
    paths.set(opened, path);
    database.exec(`PRAGMA trusted_schema = OFF; ${settings}`);
    const found = (): number => Number(opened.prepare("PRAGMA user_version").get()?.user_version);
    if (found() === 0) {
      transaction(database, () => found() === 0 && opened.exec(`${tables}; PRAGMA user_version = ${version}`));
    }
    if (found() !== version) {
      const cure = "upgrade this program, or stop the proxies and remove the file";
      throw new SideFileError(path, `has format ${found()}, which only a newer release reads`, cure);
    }
    for (const [, table] of tables.matchAll(/CREATE TABLE (\w+)/g)) database.prepare(`SELECT 1 FROM ${table}`);
    return database;
  } catch (error) {
    database?.close();
    throw explainFailure(path, error);
  }
}

/** Runs `work` whole or not at all, with every other writer shut out. */
export function transaction<T>(database: DatabaseSync, work: () => T): T {
  try {
    database.exec("BEGIN IMMEDIATE");
    const result = work();
    database.exec("COMMIT");
    return result;
  } catch (error) {
    try {
      database.exec("ROLLBACK");
    } catch {
      // After some failures SQLite has rolled back by itself.
    }
    throw resultCode(error) === undefined ? error : explainFailure(paths.get(database) ?? "its database", error);
  }
}

/**
 * Adds the file's name and the cure to an error. The cure is left to a person: removing the file by ourselves would
 * reset rate limits, or lose a denial that no proxy has read.
 */
export function explainFailure(path: string, error: unknown): unknown {
  if (isBusy(error) || systemCause(error).includes(path)) return error;
  const cause = systemCause(error);
  const remove = "stop the proxies, and remove it with any -wal, -shm or -journal file; the log is not affected";
  if (isDamaged(error)) return new SideFileError(path, `is damaged (${cause})`, remove);
  if (!NO_ACCESS.includes(resultCode(error) ?? 0)) return new Error(`Cannot use ${path}: ${cause}`, { cause: error });
  return new SideFileError(path, `cannot be used (${cause})`, `let this user write to it, or ${remove}`);
}
