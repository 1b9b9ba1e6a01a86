import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import process from "node:process";
import { decodeFile } from "../../std/text.ts";
import { MAX_PATTERN_FILE } from "../pattern_format.ts";
import type { PatternFile } from "../pattern_store.ts";
import { systemCause } from "../../os/errors.ts";
import { PRIVATE_FILE, readSmallFile } from "../../os/files.ts";

/** Replaced whole, with no lock and no flush: of two proxies that learn at once, the later one's patterns stay. */
export function patternFileAt(path: string): PatternFile {
  return {
    name: path,
    read: () => existsSync(path) ? decodeFile(readSmallFile(path, MAX_PATTERN_FILE), path) : undefined,
    write(text): void {
      const draft = `${path}.${process.pid}.tmp`;
      try {
        writeFileSync(draft, text, { mode: PRIVATE_FILE });
        renameSync(draft, path);
      } catch (error) {
        rmSync(draft, { force: true });
        throw new Error(`Cannot write ${path}: ${systemCause(error)}`);
      }
    },
  };
}
