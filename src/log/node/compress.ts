import { Buffer } from "node:buffer";
import { closeSync, fstatSync, fsyncSync, openSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { bare } from "../../os/errors.ts";
import { PRIVATE_FILE, renameFile, syncFolder } from "../../os/files.ts";
import { FileLock } from "../../os/lock.ts";
import { compressMember, gunzipped, MEMBER_BYTES } from "./gzip_segment.ts";
import { bytesOf, GZIP, openSegment, plainSegments, realLogPath, type Segment } from "./segments.ts";
import { inheritAccess } from "./side_files.ts";

/** Replaces each closed, plain segment by a gzip file. Does nothing while another process is doing so. */
export async function compressSegments(logPath: string): Promise<void> {
  const log = realLogPath(logPath);
  const lock = await FileLock.open(`${log}.compress-lock`);
  try {
    if (!lock.tryAcquire()) return;
    for (let due = plainSegments(log); due.length > 0; due = plainSegments(log)) {
      for (const segment of due) bare(() => compress(segment, `${log}.compressing`));
    }
  } finally {
    lock.close();
  }
}

/**
 * The plain file is removed only once the compressed one is on the disk, and was read back. A crash leaves the plain
 * file, or both: readers then take the plain one, and the next run starts over.
 */
function compress(segment: Segment, temporary: string): void {
  const plain = openSegment(segment), size = segment.end - segment.start;
  try {
    rmSync(temporary, { force: true });
    const fd = openSync(temporary, "wx+", PRIVATE_FILE);
    try {
      inheritAccess(fd, plain.stats);
      for (let at = 0; at < size; at += MEMBER_BYTES) writeFileSync(fd, compressMember(plain.read(at, MEMBER_BYTES)));
      fsyncSync(fd);
      const written = gunzipped(bytesOf(fd), fstatSync(fd).size, size, temporary);
      for (let at = 0; at < size; at += MEMBER_BYTES) {
        const same = Buffer.compare(written.read(at, MEMBER_BYTES), plain.read(at, MEMBER_BYTES)) === 0;
        if (!same) throw new Error(`${segment.path} changed while it was compressed`);
      }
    } finally {
      closeSync(fd);
    }
    renameFile(temporary, segment.path + GZIP);
  } finally {
    plain.close();
    rmSync(temporary, { force: true });
  }
  syncFolder(dirname(segment.path));
  rmSync(segment.path);
}
