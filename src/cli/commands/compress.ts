import { compressSegments } from "../../log/node/compress.ts";
import { FileLogSource } from "../../log/node/source.ts";
import { Failure } from "../../std/errors.ts";
import { causeOf } from "../../std/text.ts";
import type { Arguments } from "../arguments.ts";
import { findLog } from "../home_flags.ts";

export async function run(args: Arguments): Promise<number> {
  const path = findLog(args);
  // A mistyped path must not make a lock file.
  await new FileLogSource(path).size();
  await compressSegments(path).catch((error) => {
    throw new Failure(`Cannot compress the segments of ${path}: ${causeOf(error)}`);
  });
  return 0;
}
