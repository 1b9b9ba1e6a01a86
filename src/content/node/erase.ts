import { closeSync, fdatasyncSync, fstatSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { systemCause } from "../../os/errors.ts";
import { ID_BYTES, startsWithId } from "../record.ts";
import { type ContentRef, recordId } from "../reference.ts";
import { contentFolder, openContentFile } from "./folder.ts";

const ZEROS = new Uint8Array(64 * 1024);

/**
 * Overwrites records with zeros, durably. It works in place, so no other record moves, and writers go on appending. A
 * record keeps its id, so erasing it again after a crash finds it.
 */
export function eraseRecords(logPath: string, refs: readonly ContentRef[]): void {
  const folder = contentFolder(logPath);
  for (const [file, records] of Map.groupBy(refs, ({ file }) => file)) {
    const fd = openContentFile(join(folder, file), "r+");
    if (fd === undefined) continue;
    try {
      for (const ref of records) eraseRecord(fd, ref);
      fdatasyncSync(fd);
    } catch (error) {
      throw new Error(`Cannot erase content in ${join(folder, file)}: ${systemCause(error)}`, { cause: error });
    } finally {
      closeSync(fd);
    }
  }
}

function eraseRecord(fd: number, ref: ContentRef): void {
  const id = new Uint8Array(ID_BYTES);
  readSync(fd, id, 0, ID_BYTES, ref.offset);
  // If the file lost its end in a power cut, another call's record may lie here now.
  if (!startsWithId(id, recordId(ref))) return;
  const end = Math.min(ref.offset + ref.length, fstatSync(fd).size);
  for (let at = ref.offset + ID_BYTES; at < end;) at += writeSync(fd, ZEROS, 0, Math.min(ZEROS.length, end - at), at);
}
