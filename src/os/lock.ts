import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { Later } from "../bytes/later.ts";
import { isBusy, openDatabase, whenFree } from "./sqlite.ts";

/** A lock between processes that works on every system, and that the system frees when its holder dies. */
export class FileLock {
  readonly #database: DatabaseSync;
  readonly #begin: StatementSync;
  readonly #end: StatementSync;

  private constructor(database: DatabaseSync) {
    this.#database = database;
    this.#begin = database.prepare("BEGIN IMMEDIATE");
    this.#end = database.prepare("COMMIT");
  }

  /** The file is an empty SQLite database, whose write transaction is the lock. */
  static async open(path: string): Promise<FileLock> {
    const database = openDatabase(path);
    try {
      // In this mode a transaction takes half the system calls. Nothing is stored, so nothing needs flushing.
      await whenFree(() => database.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL"));
      return await whenFree(() => new FileLock(database));
    } catch (error) {
      database.close();
      throw error;
    }
  }

  acquire(): Later<void> {
    return whenFree(() => void this.#begin.run());
  }

  /** False if another process holds the lock. */
  tryAcquire(): boolean {
    try {
      this.#begin.run();
      return true;
    } catch (error) {
      if (isBusy(error)) return false;
      throw error;
    }
  }

  release(): void {
    this.#end.run();
  }

  close(): void {
    this.#database.close();
  }
}
