import type { Later } from "../bytes/later.ts";

/** Bytes that can be read at any place. */
export interface ByteSource {
  /** Gives fewer bytes than asked only at the end. */
  read(position: number, length: number): Uint8Array;
}

/** The file under a log, which any number of processes share. A method that fails throws the bare cause. */
export interface LogFile extends ByteSource {
  /** For messages. */
  readonly name: string;
  /** Shuts out every other writer. The lock goes when its process dies. */
  lock(): Later<void>;
  unlock(): void;
  /** Undefined if the log's path no longer leads to this file. */
  size(): number | undefined;
  /** If it throws, any part of the bytes may have been written. */
  append(bytes: Uint8Array): void;
  truncate(size: number): void;
  /** Resolves once all that was appended would survive a power cut. */
  sync(): Later<void>;
  /** Keeps bytes in a new file beside the log, durably, and gives its name. */
  setAside(bytes: Uint8Array): string;
  close(): void;
}
