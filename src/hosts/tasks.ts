// Which files a command reviews, and for what.
import { NAME } from "../version.ts";
import { CLAUDE_CODE } from "./claude/code.ts";
import { projectFilesOf } from "./declared.ts";
import type { Goal } from "./file_review.ts";
import { HOOK_FORMS, type HookScope } from "./hooks/forms.ts";
import { isInUse } from "./hooks/tool_hooks.ts";
import type { Host } from "./host.ts";
import type { FileRecord, Journal } from "./journal.ts";
import { isWithin } from "./machine.ts";
import { dropsToolHooks, goalFor, type HostsRequest } from "./request.ts";
import type { Syntax } from "./syntax/syntax.ts";

/** One file for a command to review. */
export interface Task {
  readonly host: Host;
  readonly goal: Goal;
  readonly file: string;
  readonly syntax: Syntax;
  /** `servers` if the file's servers are reviewed, whether or not it has hooks too. */
  readonly role: FileRecord["role"];
  /** Set if the hook of `on --auto` is reviewed. */
  readonly syncHook?: boolean;
  /** Set if the hooks of `on --builtin` are reviewed: the file's scope, and the one in which they are wanted. */
  readonly toolHooks?: { readonly scope: HookScope; readonly asked: HookScope | undefined };
}

/** A file that is reviewed for several things gets one task. */
export function tasksOf(request: HostsRequest, journal: Journal): Task[] {
  const all = [
    ...request.hosts.flatMap((host) => toolHookTasks(request, journal, host, "managed")),
    ...request.hosts.flatMap((host) => serverTasks(request, journal, host)),
    ...request.hosts.flatMap((host) => toolHookTasks(request, journal, host, "user")),
    ...syncHookTasks(request, journal),
  ];
  return [...Map.groupBy(all, ({ host, file }) => `${host.id} ${file}`).values()]
    .map((same) => same.reduce((first, next) => ({ ...next, ...first })));
}

/** `on` may have run with other variables, such as CODEX_HOME, so the journal can name files that this run would not find. */
function journalled({ files }: Journal, host: Host, role: Task["role"]): string[] {
  return Object.keys(files).filter((file) => files[file]?.host === host.id && files[file]?.role === role);
}

function serverTasks(request: HostsRequest, journal: Journal, host: Host): Task[] {
  const { mode, machine, project } = request;
  const goal = goalFor(request, journal, host);
  if (!goal) return [];
  const task = (file: string, itsGoal: Goal): Task => ({
    host,
    goal: itsGoal,
    file,
    syntax: host.syntax,
    role: "servers",
  });
  // Claude Code's approvals are in settings files that only the same variables would find, so only `off` uses its
  // journalled files.
  const known = mode === "off" || host !== CLAUDE_CODE ? journalled(journal, host, "servers") : [];
  const folder = machine.workingFolder;
  // Unless it is asked to, a command only reports on the working folder's files.
  const inFolder = project || mode === "on" || mode === "status" ? projectFilesOf(request, host, folder) : [];
  return [
    ...host.files(machine).map((file) => task(file, goal)),
    ...known.map((file) => {
      const itsProject = journal.files[file]?.project;
      return task(file, itsProject === undefined ? goal : portable(request, goal, itsProject));
    }),
    ...inFolder.map((file) => task(file, { ...portable(request, goal, folder), mode: project ? mode : "status" })),
  ];
}

/** A project's file may be checked in, so its entries name the program by its name, and the home from `~`. */
function portable({ machine: { userFolder } }: HostsRequest, goal: Goal, project: string): Goal {
  const below = isWithin(userFolder, goal.home) ? goal.home.slice(userFolder.length).replaceAll("\\", "/") : "/.warlog";
  return { ...goal, project, launcher: [NAME], home: `~${below}`, fallback: false, wrappedNames: undefined };
}

function toolHookTasks(request: HostsRequest, journal: Journal, host: Host, scope: HookScope): Task[] {
  const { mode, machine, builtin, hostsNamed } = request;
  const [form, goal] = [HOOK_FORMS.get(host.id), goalFor(request, journal, host)];
  if (!form || !goal || mode === "status") return [];
  const { file, syntax } = form.file(machine, scope), asked = journal.hosts[host.id]?.builtin;
  const task = { host, goal, file, syntax, role: "hook", toolHooks: { scope, asked } } as const;
  if (mode !== "off") {
    const wanted = scope === "user"
      ? asked && (hostsNamed || isInUse(machine, host, form))
      : asked === scope && (builtin === scope || journal.files[file]);
    return wanted ? [task] : [];
  }
  if (!dropsToolHooks(request)) return [];
  if (scope === "managed") return builtin === scope || journal.files[file] ? [task] : [];
  const managed = form.file(machine, "managed").file;
  const role = host.files(machine).includes(file) ? "servers" : "hook";
  const elsewhere = journalled(journal, host, role).filter((each) => each !== managed && !journal.files[each]?.project);
  return [task, ...elsewhere.map((each) => ({ ...task, file: each }))];
}

function syncHookTasks(request: HostsRequest, journal: Journal): Task[] {
  const { mode, machine, auto, hosts } = request;
  const [form, goal] = [HOOK_FORMS.get(CLAUDE_CODE.id), goalFor(request, journal, CLAUDE_CODE)];
  if (!form || !goal) return [];
  // One hook syncs every host, so remove it only when the last host, or Claude Code itself, is switched off.
  const drops = mode === "off" &&
    (Object.keys(journal.hosts).length === 0 || (hosts.includes(CLAUDE_CODE) && !journal.hosts[CLAUDE_CODE.id]));
  const { file: own, syntax } = form.file(machine, "user"), managed = form.file(machine, "managed").file;
  return [...auto || drops ? [own] : [], ...mode === "on" || drops ? journalled(journal, CLAUDE_CODE, "hook") : []]
    .filter((file) => file !== managed)
    .map((file) => ({ host: CLAUDE_CODE, goal, file, syntax, role: "hook", syncHook: true }));
}
