import { Buffer } from "node:buffer";
import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder, PRIVATE_FILE } from "../../os/files.ts";
import { ID_BYTES } from "../record.ts";

const SEARCH_BYTES = 64 * 1024;

/**
 * Appends records to a file that other processes append to as well. It takes no lock: the system puts each write whole
 * at the end. Rows give each record's offset, so what a crash leaves of a record is never read.
 */
export class Appender {
  readonly #folder: string;
  #open: { readonly file: string; readonly fd: number; size: number } | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Gives the offset at which the record now lies. */
  append(file: string, record: Uint8Array): number {
    const offset = this.#tryAppend(file, record) ?? this.#tryAppend(file, record);
    if (offset === undefined) throw new Error(`${file} is being deleted or cut`);
    return offset;
  }

  close(): void {
    if (this.#open) closeSync(this.#open.fd);
    this.#open = undefined;
  }

  /** Undefined if the file was deleted or cut meanwhile. */
  #tryAppend(file: string, record: Uint8Array): number | undefined {
    if (this.#open?.file !== file) {
      this.close();
      makePrivateFolder(this.#folder);
      const fd = openSync(join(this.#folder, file), "a+", PRIVATE_FILE);
      this.#open = { file, fd, size: fstatSync(fd).size };
    }
    const { fd, size: before } = this.#open;
    if (writeSync(fd, record) < record.length) throw new Error("the disk took only a part of the record");
    const { size, nlink } = fstatSync(fd);
    this.#open.size = size;
    const offset = size === before + record.length ? before : findRecord(fd, record, size);
    if (nlink > 0 && offset !== undefined) return offset;
    this.close();
    return undefined;
  }
}

/** Searches back from the file's end for a record that was just written. Mostly it is the last one. */
function findRecord(fd: number, record: Uint8Array, size: number): number | undefined {
  const id = record.subarray(0, ID_BYTES);
  let end = size - record.length + ID_BYTES;
  for (let length = ID_BYTES; end >= ID_BYTES; length = SEARCH_BYTES) {
    const start = Math.max(0, end - length), bytes = Buffer.allocUnsafe(end - start);
    const at = bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start)).lastIndexOf(id);
    if (at >= 0) return start + at;
    end = start + ID_BYTES - 1;
  }
  return undefined;
}
