import { lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import process from "node:process";
import { errorCode } from "./errors.ts";

/** An absolute path with its symbolic links resolved, as far as it exists. */
export function realPath(path: string): string {
  const absolute = resolve(path);
  try {
    return realpathSync.native(absolute);
  } catch {
    return dirname(absolute) === absolute ? absolute : join(realPath(dirname(absolute)), basename(absolute));
  }
}

/** This machine's files, as `paths` rules look at them. A local server runs as the same user, and sees no more. */
export const LOCAL_FILES = {
  /** A link's target, true for any other file or folder, and false if nothing can be reached there. */
  lookUp(path: string): string | boolean {
    try {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (stats?.isSymbolicLink()) return readlinkSync(path);
      if (!stats || process.platform !== "win32" || !/~\d[^/]*$/.test(path)) return stats !== undefined;
      // A short name such as `PROGRA~1` leads to its long name, as a link would.
      const long = basename(realpathSync.native(path));
      return long === basename(path) || long;
    } catch {
      return false;
    }
  },

  /** The names in a folder. Empty if there is no such folder, and undefined if it cannot be read. */
  list(folder: string): string[] | undefined {
    try {
      return readdirSync(folder);
    } catch (error) {
      return errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR" ? [] : undefined;
    }
  },
};
