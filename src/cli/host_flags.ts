import { suggest } from "../std/suggest.ts";
import { quote } from "../std/text.ts";
import type { Goal } from "../hosts/file_review.ts";
import { selectionOf } from "../hosts/selection.ts";
import { HOSTS } from "../hosts/known_hosts.ts";
import { thisMachine } from "../hosts/node/machine.ts";
import { isOtherProgram, ownLauncher } from "../hosts/node/own_path.ts";
import type { Arguments } from "./arguments.ts";
import { UsageError } from "../std/errors.ts";
import { variable } from "../os/env.ts";
import { findHome } from "./home_flags.ts";
import type { HostsRequest } from "../hosts/request.ts";
import { checkReplaceable } from "../hosts/node/config_file.ts";
import { sha256 } from "../os/hashing.ts";
import { warn } from "./terminal.ts";

export function readRequest(mode: Goal["mode"], args: Arguments): HostsRequest {
  const [named, ids] = [args.list("host"), HOSTS.map(({ id }) => id)];
  const unknown = named.find((id) => !ids.includes(id));
  if (unknown !== undefined) {
    throw new UsageError(`unknown host ${quote(unknown)}${suggest(unknown, ids)}\nthe hosts are ${ids.join(", ")}`);
  }
  const hosts = HOSTS.filter(({ id }) => named.length === 0 || named.includes(id));
  if (args.has("auto") && !hosts.some(({ id }) => id === "claude-code")) {
    throw new UsageError("--auto installs a hook in Claude Code, which --host leaves out");
  }
  return {
    mode,
    named: [...args.list("only"), ...args.list("except")],
    json: args.has("json"),
    auto: args.has("auto"),
    dryRun: args.has("dry-run"),
    fallback: args.has("fallback"),
    plugins: args.has("plugins"),
    machine: thisMachine(variable("WARLOG_SYSTEM_ROOT")),
    home: findHome(args),
    hosts,
    selection: selectionOf(args.list("only"), args.list("except")),
    ownLauncher,
    isOtherProgram,
    checkReplaceable,
    sha256,
    warn,
  };
}
