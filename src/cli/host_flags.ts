import { suggest } from "../std/suggest.ts";
import { quote } from "../std/text.ts";
import type { Goal } from "../hosts/file_review.ts";
import { NOTHING, selectionOf } from "../hosts/selection.ts";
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
import { HOOK_FORMS } from "../hosts/hooks/forms.ts";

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
  if (args.has("managed") && mode === "on" && !args.has("builtin")) {
    throw new UsageError("--managed goes with --builtin");
  }
  const builtin = args.has("managed") ? "managed" : args.has("builtin") ? "user" : undefined;
  if (builtin && !hosts.some(({ id }) => HOOK_FORMS.has(id))) {
    throw new UsageError(`--builtin needs a host that has hooks: ${[...HOOK_FORMS.keys()].join(", ")}`);
  }
  const hooksAlone = mode === "off" && args.has("builtin") && !args.has("only") && !args.has("except");
  return {
    mode,
    builtin,
    project: args.has("project"),
    hostsNamed: named.length > 0 && builtin !== undefined,
    named: [...args.list("only"), ...args.list("except")],
    json: args.has("json"),
    auto: args.has("auto"),
    dryRun: args.has("dry-run"),
    fallback: args.has("fallback"),
    plugins: args.has("plugins"),
    machine: thisMachine(variable("WARLOG_SYSTEM_ROOT")),
    home: findHome(args),
    hosts,
    selection: hooksAlone ? NOTHING : selectionOf(args.list("only"), args.list("except")),
    ownLauncher,
    isOtherProgram,
    checkReplaceable,
    sha256,
    warn,
  };
}
