import { accessSync, constants, existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import process from "node:process";
import { systemCause } from "../../os/errors.ts";

/** Why this user could not append to a file now, or make it. Nothing is written to find out. */
export function whyNotWritable(path: string): string | undefined {
  const target = existsSync(path) ? path : dirname(path);
  try {
    accessSync(target, constants.W_OK);
    const { blocks, bavail, bfree } = statfsSync(target);
    const free = process.getuid?.() === 0 ? bfree : bavail;
    // Some file systems count no blocks at all.
    return blocks > 0 && free === 0 ? "no space left on device" : undefined;
  } catch (error) {
    return systemCause(error);
  }
}
