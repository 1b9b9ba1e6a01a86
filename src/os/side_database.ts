import type { DatabaseSync } from "node:sqlite";
import { openDatabase } from "./sqlite.ts";

/** What a database beside the log holds. Its version is SQLite's `user_version`. */
export interface Layout {
  readonly version: number;
  readonly settings: string;
  readonly tables: string;
}

/** Opens the database, and lays it out if it is new. Throws SQLite's error if another process is in the way. */
export function openSideDatabase(path: string, { version, settings, tables }: Layout): DatabaseSync {
  const database = openDatabase(path);
  try {
    database.exec(`PRAGMA trusted_schema = OFF; ${settings}`);
    const found = (): number => Number(database.prepare("PRAGMA user_version").get()?.user_version);
    if (found() === 0) {
      transaction(database, () => found() === 0 && database.exec(`${tables}; PRAGMA user_version = ${version}`));
    }
    if (found() !== version) throw new Error(`it has format ${found()}, which only a newer release reads`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Runs `work` whole or not at all, with every other writer shut out. */
export function transaction<T>(database: DatabaseSync, work: () => T): T {
  database.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    database.exec("COMMIT");
    return result;
  } catch (error) {
    try {
      database.exec("ROLLBACK");
    } catch {
      // After some failures SQLite has rolled back by itself.
    }
    throw error;
  }
}
