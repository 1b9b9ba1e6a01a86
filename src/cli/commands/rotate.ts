import { causeOf, printable } from "../../std/text.ts";
import { formatSize } from "../../std/units.ts";
import { rotateLog } from "../../log/rotate.ts";
import { openLogFile } from "../../log/node/file.ts";
import { FileLogSource } from "../../log/node/source.ts";
import type { Arguments } from "../arguments.ts";
import { Failure } from "../../std/errors.ts";
import { print, warn } from "../terminal.ts";
import { findLog } from "../home_flags.ts";

export async function run(args: Arguments): Promise<number> {
  const path = findLog(args);
  const atLeast = args.size("min-size") ?? 0;
  // A mistyped path must not make a log.
  await new FileLogSource(path).size();
  const file = await openLogFile(path);
  let segment: string | undefined;
  try {
    segment = await rotateLog(file, atLeast, warn);
  } catch (error) {
    throw new Failure(`Cannot rotate ${path}: ${causeOf(error)}`);
  } finally {
    file.close();
  }
  if (segment !== undefined) print(printable(segment));
  else warn(`Not rotated: ${path} ${atLeast > 0 ? `is under ${formatSize(atLeast)}` : "has no rows"}`);
  return 0;
}
