import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Arguments } from "../arguments.ts";
import { report, warnOfUnknownNames } from "../print/hosts.ts";
import { readRequest } from "../host_flags.ts";
import { workOnHosts } from "../../hosts/node/apply.ts";
import { setUpHome } from "../../home/create.ts";
import { findHome } from "../home_flags.ts";

export async function run(args: Arguments): Promise<number> {
  const request = readRequest("on", args);
  const { machine } = request;
  const home = findHome(args);
  const notes: string[] = [];
  const keys = join(home.path, "keys");
  const fresh = !existsSync(keys);
  const { notice } = args.has("dry-run") ? { notice: undefined } : await setUpHome(home);
  if (fresh && args.has("dry-run")) notes.push(`A real run would first make the home ${home.path}.`);
  else if (fresh) notes.push(`Made the home ${home.path}. Back up its keys: without them the log cannot be verified.`);
  if (notice) notes.push(notice);
  if (args.has("auto")) {
    notes.push("Claude Code runs sync as it starts, so a new server is covered from the next start.");
  }
  if (args.has("fallback")) {
    const gone = machine.system === "windows" ? ". On Windows a server still needs this program" : " or is removed";
    notes.push(`Stdio servers run unaudited if the proxy cannot start${gone}.`);
  }
  // A dry run makes no keys. Treat them as present, so that it reports what a real run would.
  const realPath = (path: string): string | undefined => path === keys ? path : machine.realPath(path);
  const results = await workOnHosts({ ...request, machine: { ...machine, realPath } });
  warnOfUnknownNames(request, results);
  return report(request, results, notes);
}
