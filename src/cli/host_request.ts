import { suggest } from "../bytes/nearest.ts";
import { quote } from "../bytes/text.ts";
import type { Host } from "../hosts/host.ts";
import type { Journal, Standing } from "../hosts/journal.ts";
import type { Machine } from "../hosts/machine.ts";
import type { Goal } from "../hosts/pass.ts";
import { afterOff, afterOn, isEmpty, NOTHING, type Selection, selectionOf } from "../hosts/selection.ts";
import { HOSTS } from "../hosts/table.ts";
import { thisMachine } from "../os/machine.ts";
import { isOtherProgram, ownLauncher } from "../os/own_path.ts";
import type { Arguments } from "./arguments.ts";
import { UsageError } from "./errors.ts";
import { Home } from "./home.ts";
import { variable } from "./variables.ts";

/** What `on`, `off`, `sync` or `status` was asked to do. */
export interface Request {
  readonly mode: Goal["mode"];
  readonly args: Arguments;
  readonly machine: Machine;
  readonly home: Home;
  readonly hosts: readonly Host[];
  readonly selection: Selection;
  /** Set if the home had no usable journal. */
  readonly journalLost?: boolean;
}

export function readRequest(mode: Goal["mode"], args: Arguments): Request {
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
    args,
    machine: thisMachine(variable("WARLOG_SYSTEM_ROOT")),
    home: Home.givenOrDefault(args),
    hosts,
    selection: selectionOf(args.list("only"), args.list("except")),
  };
}

function standingAfter({ mode, args, selection }: Request, before: Standing | undefined): Standing | undefined {
  if (mode === "on") {
    // Beside `--only`, `--plugins` and `--fallback` apply to the named servers, not to all that an earlier `on`
    // selected.
    const forAll = selection.all || before === undefined;
    const plugins = before?.plugins === true || (args.has("plugins") && (forAll || !before?.all));
    const fallback = args.has("fallback") && (forAll || before?.fallback === true);
    return { ...afterOn(before ?? NOTHING, selection), plugins, fallback };
  }
  if (mode !== "off" || !before) return before;
  const left = afterOff(before, selection);
  return isEmpty(left) ? undefined : { ...before, ...left };
}

/**
 * The journal with the request's selection applied. It is saved before any host's file, so that `sync` never wraps what
 * `off` has restored.
 */
export function journalAfter(request: Request, journal: Journal): Journal {
  const hosts = { ...journal.hosts };
  for (const { id } of request.hosts) {
    const standing = standingAfter(request, hosts[id]);
    if (standing) hosts[id] = standing;
    else delete hosts[id];
  }
  const gone = journal.launcher.some((path) => request.machine.realPath(path) === undefined);
  // Another copy of the program may not know the flags that this one writes.
  const fresh = request.mode === "on" || (request.mode === "sync" && (gone || isOtherProgram(journal.launcher)));
  return { ...journal, launcher: fresh ? ownLauncher() : journal.launcher, hosts };
}

/** Undefined for a host that `sync` is not to touch. */
export function goalFor(
  { mode, args, home, selection, journalLost }: Request,
  journal: Journal,
  host: Host,
): Goal | undefined {
  const standing = journal.hosts[host.id];
  if (mode === "sync" && !standing) return undefined;
  const wrapped = Object.values(journal.files).flatMap((file) => file.host === host.id ? file.originals : []);
  return {
    mode,
    wrappedNames: mode === "off" && journalLost ? undefined : wrapped.map(({ path }) => String(path.at(-1))),
    selection: mode === "sync" && standing ? standing : selection,
    launcher: journal.launcher,
    home: home.path,
    fallback: args.has("fallback") || standing?.fallback === true,
    plugins: args.has("plugins") || standing?.plugins === true,
  };
}
