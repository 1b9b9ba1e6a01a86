import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Failure } from "../../std/errors.ts";
import { causeOf, decodeLossy } from "../../std/text.ts";
import { systemCause } from "../../os/errors.ts";
import { PRIVATE_FILE, readSmallFile, renameFile } from "../../os/files.ts";
import { FileLock } from "../../os/lock.ts";
import { type Bookmark, formatCursor, parseCursor } from "../cursor.ts";

const MAX_CURSOR = 16 * 1024 * 1024;

/** The file in which one feed keeps its place. It is locked, since two feeds would each skip what the other sent. */
export class CursorFile {
  /** Logs that this run does not read keep their bookmarks. */
  readonly bookmarks: Map<string, Bookmark>;
  readonly #path: string;
  readonly #lock: FileLock;
  #saved: string | undefined;

  private constructor(path: string, lock: FileLock) {
    this.#path = path;
    this.#lock = lock;
    this.bookmarks = readBookmarks(path);
  }

  static async open(path: string): Promise<CursorFile> {
    // A path that was mistyped, such as the log's own, is refused before a lock is made or taken beside it.
    readBookmarks(path);
    let lock: FileLock | undefined;
    try {
      lock = await FileLock.open(resolve(`${path}.feed-lock`));
      await lock.acquire();
      return new CursorFile(path, lock);
    } catch (error) {
      lock?.close();
      throw new Failure(`Cannot use the cursor ${path}: ${causeOf(error)}`, {
        hint: "each feed needs a cursor file of its own, in a folder that it can write",
      });
    }
  }

  /**
   * Call it only once the calls before these bookmarks are delivered. A crash leaves the old cursor or the new one, and
   * the old one only repeats calls. `flushOutput` runs first if the cursor moves.
   */
  save(bookmarks: ReadonlyMap<string, Bookmark>, flushOutput: () => void): void {
    for (const [name, bookmark] of bookmarks) this.bookmarks.set(name, bookmark);
    const text = formatCursor(this.bookmarks);
    if (text === this.#saved) return;
    flushOutput();
    try {
      writeFileSync(`${this.#path}.tmp`, text, { mode: PRIVATE_FILE, flush: true });
      renameFile(`${this.#path}.tmp`, this.#path);
    } catch (error) {
      throw new Failure(`Cannot write the cursor ${this.#path}: ${systemCause(error)}`);
    }
    this.#saved = text;
  }

  close(): void {
    this.#lock.close();
  }
}

/** An empty file is a new cursor, as `touch` or `mktemp` makes one. */
function readBookmarks(path: string): Map<string, Bookmark> {
  const text = existsSync(path) ? decodeLossy(readSmallFile(path, MAX_CURSOR)) : "";
  const bookmarks = text.trim() === "" ? new Map<string, Bookmark>() : parseCursor(text);
  if (typeof bookmarks !== "string") return bookmarks;
  throw new Failure(`Cannot use the cursor ${path}: ${bookmarks}`, {
    hint: "name a new file, and the feed starts again from the first call",
  });
}
