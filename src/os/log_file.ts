import {
  closeSync,
  fdatasync,
  fstatSync,
  openSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
  truncateSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import type { Later } from "../bytes/later.ts";
import type { LogFile } from "../log/log_file.ts";
import { bare, systemCause } from "./errors.ts";
import { createPrivateFile, makePrivateFolder, PRIVATE_FILE, syncFolder } from "./files.ts";
import { FileLock } from "./lock.ts";

/** Opens a log for appending, and creates it if need be. Its lock is `<log>.lock`. */
export async function openLogFile(path: string): Promise<LogFile> {
  let fd: number | undefined;
  try {
    makePrivateFolder(dirname(path));
    fd = openSync(path, "a+", PRIVATE_FILE);
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    // Proxies that reach one log through different links must meet at one lock.
    const real = realpathSync(path);
    if (stats.size === 0) syncFolder(dirname(real));
    return new DiskLogFile(path, real, fd, stats, await FileLock.open(`${real}.lock`));
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    throw new Error(`Cannot open the log ${path}: ${systemCause(error)}`);
  }
}

/** Up to `length` bytes of an open file, from `position`. */
export function readAt(fd: number, position: number, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  let filled = 0;
  for (let read = 1; read > 0 && filled < length; filled += read) {
    read = bare(() => readSync(fd, bytes, filled, length - filled, position + filled));
  }
  return bytes.subarray(0, filled);
}

class DiskLogFile implements LogFile {
  readonly name: string;
  readonly #path: string;
  readonly #fd: number;
  readonly #opened: Stats;
  readonly #lock: FileLock;

  constructor(name: string, path: string, fd: number, opened: Stats, lock: FileLock) {
    this.name = name;
    this.#path = path;
    this.#fd = fd;
    this.#opened = opened;
    this.#lock = lock;
  }

  lock(): Later<void> {
    return this.#lock.acquire();
  }

  unlock(): void {
    this.#lock.release();
  }

  size(): number | undefined {
    const now = bare(() => statSync(this.#path, { throwIfNoEntry: false }));
    return now?.ino === this.#opened.ino && now.dev === this.#opened.dev ? now.size : undefined;
  }

  read(position: number, length: number): Uint8Array {
    return readAt(this.#fd, position, length);
  }

  append(bytes: Uint8Array): void {
    for (let written = 0; written < bytes.length;) written += bare(() => writeSync(this.#fd, bytes, written));
  }

  /** By path, since Windows will not cut a file through a handle that appends. */
  truncate(size: number): void {
    bare(() => truncateSync(this.#path, size));
  }

  sync(): Promise<void> {
    return new Promise((resolve, reject) => {
      fdatasync(this.#fd, (error) => error ? reject(new Error(systemCause(error))) : resolve());
    });
  }

  setAside(bytes: Uint8Array): string {
    for (let number = 1;; number++) {
      const path = `${this.#path}.torn-${number}`;
      if (bare(() => createPrivateFile(path, bytes))) return path;
    }
  }

  close(): void {
    this.#lock.close();
    closeSync(this.#fd);
  }
}
