import type { LogSource } from "../log/log_source.ts";
import { FileLogSource } from "../os/log_source.ts";
import type { Arguments } from "./arguments.ts";
import { findLog } from "./home.ts";

/** The logs that a reading command means: those at `paths`, else the one that `findLog` finds. The caller closes them. */
export function findSources(args: Arguments, paths: readonly string[] = []): Promise<LogSource[]> {
  const all = paths.length > 0 ? [...args.list("log"), ...paths] : [findLog(args)];
  return Promise.resolve(all.map((path) => new FileLogSource(path)));
}
