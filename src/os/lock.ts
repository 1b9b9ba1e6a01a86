import { type Stats, statSync } from "node:fs";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { type Later, sleep } from "../std/async.ts";
import { SideFileError, systemCause } from "./errors.ts";
import { findLockHolder, type LockHolder } from "./lock_holder.ts";
import { createIfAbsent, isBusy, isDamaged, openDatabase, PATIENCE_MS, QUICK_TRIES } from "./sqlite.ts";
import { sameFile } from "./files.ts";

/** After one wait has timed out, and until the lock is had again. A queue must not wait in full for each entry. */
const STALLED_PATIENCE_MS = 250;
/** At an exit, for a holder that is not known to be suspended. */
const EXIT_PATIENCE_MS = 1000;

interface Connection {
  readonly database: DatabaseSync;
  readonly begin: StatementSync;
  readonly end: StatementSync;
  /** The `-shm` file, which carries the system's lock. */
  readonly shm: Stats;
}

/** The state that all locks on one path share. Closing a second connection would drop the first one's POSIX locks. */
interface Shared {
  connection?: Connection;
  holder?: FileLock;
  users: number;
}

const sharedByPath = new Map<string, Shared>();

/**
 * A lock between processes that works on every system, and that the system frees when its holder dies. It is a write
 * transaction on an empty SQLite database. If the files are removed or replaced, it moves to the new ones.
 */
export class FileLock {
  readonly #path: string;
  readonly #shmPath: string;
  readonly #shared: Shared;
  /** When the first of the waits that have timed out began. */
  #stalledSince: number | undefined;
  #hurriedAt: number | undefined;
  #closed = false;

  private constructor(path: string) {
    this.#path = path;
    this.#shmPath = `${path}-shm`;
    this.#shared = sharedByPath.get(path) ?? { users: 0 };
    this.#shared.users++;
    sharedByPath.set(path, this.#shared);
  }

  static async open(path: string): Promise<FileLock> {
    const lock = new FileLock(path);
    try {
      if (!lock.#shared.holder) lock.#dropIfReplaced();
      if (!lock.#connect()) await lock.#wait(() => lock.#connect() !== undefined);
      return lock;
    } catch (error) {
      lock.close();
      throw error;
    }
  }

  /** Does not look whether the files were replaced. A long-lived user asks `isHeld` before each change. */
  acquire(): Later<void> {
    for (let tries = QUICK_TRIES; tries > 0; tries--) if (this.#begin()) return;
    return this.#wait(() => this.tryAcquire() || this.#begin());
  }

  /** False if another has the lock. */
  tryAcquire(): boolean {
    if (this.#shared.holder) return false;
    this.#dropIfReplaced();
    return this.#begin();
  }

  /** False if the lock's files were removed or replaced, so that it shuts nobody out. Release it, and acquire it again. */
  isHeld(): boolean {
    return this.#shared.holder === this && this.#dropIfReplaced();
  }

  /** Whether the holder is a process that will not let go until someone resumes it. */
  holderIsSuspended(): boolean {
    return this.#findHolder()?.suspended === true;
  }

  /** Shortens the current wait and all later ones, because the process is about to exit. */
  hurry(): void {
    this.#hurriedAt ??= performance.now();
  }

  release(): void {
    if (this.#shared.holder !== this) return;
    this.#shared.holder = undefined;
    this.#shared.connection?.end.run();
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.release();
    if (--this.#shared.users > 0) return;
    sharedByPath.delete(this.#path);
    this.#disconnect();
  }

  #begin(): boolean {
    if (this.#closed) throw new Error("its lock is closed");
    const connection = this.#shared.holder ? undefined : this.#connect();
    if (!connection) return false;
    try {
      connection.begin.run();
    } catch (error) {
      if (isBusy(error)) return false;
      this.#disconnect();
      throw unusable(this.#path, error);
    }
    this.#shared.holder = this;
    this.#stalledSince = undefined;
    return true;
  }

  /** Polls, since SQLite's own waiting would stall all other traffic. */
  async #wait(succeeds: () => boolean): Promise<void> {
    const began = performance.now();
    const deadline = began + (this.#stalledSince === undefined ? PATIENCE_MS : STALLED_PATIENCE_MS);
    for (let polls = 0; !succeeds(); polls++) {
      const now = performance.now();
      const exitDue = this.#hurriedAt !== undefined &&
        (now > Math.max(began, this.#hurriedAt) + EXIT_PATIENCE_MS || (polls % 20 === 0 && this.holderIsSuspended()));
      if (now > deadline || exitDue) throw this.#timedOut(now - (this.#stalledSince ??= began));
      await sleep(1);
    }
  }

  #timedOut(waitedMs: number): Error {
    const holder = this.#findHolder();
    const held = waitedMs < PATIENCE_MS ? "holds its lock" : `has held its lock for ${PATIENCE_MS / 1000} s`;
    if (!this.#shared.connection) return unusable(this.#path, new Error(`another process ${held}`));
    if (!holder) return new Error(`another process ${held}; resume or end the process that has ${this.#path} open`);
    const who = `process ${holder.pid} (${holder.command})`;
    return new Error(holder.suspended ? `${who} is suspended, and ${held}; resume or end it` : `${who} ${held}`);
  }

  #findHolder(): LockHolder | undefined {
    return this.#shared.connection && findLockHolder(this.#shared.connection.shm.ino);
  }

  #connect(): Connection | undefined {
    return this.#shared.connection ??= connect(this.#path);
  }

  /** Gives whether the connection is still there. */
  #dropIfReplaced(): boolean {
    const { connection } = this.#shared;
    if (connection && sameFile(connection.shm, statSync(this.#shmPath, { throwIfNoEntry: false }))) return true;
    this.#disconnect();
    return false;
  }

  #disconnect(): void {
    this.#shared.connection?.database.close();
    this.#shared.connection = undefined;
  }
}

/** Undefined if another process is in the way, or replaced the files meanwhile. */
function connect(path: string): Connection | undefined {
  const identify = (): (Stats | undefined)[] =>
    [`${path}-shm`, path].map((file) => statSync(file, { throwIfNoEntry: false }));
  let before: (Stats | undefined)[] = [];
  const unchanged = (): boolean => {
    const now = identify();
    return before.every((stats, at) => stats && sameFile(stats, now[at]));
  };
  let database: DatabaseSync | undefined;
  try {
    // SQLite does not say which files it opened. Those that are there both before and after are the ones.
    for (const file of [path, `${path}-shm`]) createIfAbsent(file);
    before = identify();
    database = openDatabase(path);
    // In this mode a transaction takes half the system calls. Nothing is stored, so nothing needs flushing.
    database.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA schema_version");
    const [begin, end] = [database.prepare("BEGIN IMMEDIATE"), database.prepare("COMMIT")];
    const [shm] = before;
    if (shm && unchanged()) return { database, begin, end, shm };
  } catch (error) {
    const passing = isBusy(error) || (before.length > 0 && !unchanged());
    database?.close();
    if (passing) return undefined;
    // If the files cannot even be made, the folder is at fault.
    throw before.length === 0 ? error : unusable(path, error);
  }
  database.close();
  return undefined;
}

function unusable(path: string, error: unknown): SideFileError {
  const cure = "it holds no data: stop the proxies that use it, and remove it with its -shm and -wal files";
  return new SideFileError(path, `${isDamaged(error) ? "is damaged" : "cannot be used"} (${systemCause(error)})`, cure);
}
