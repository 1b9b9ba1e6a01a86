/**
 * Puts the proxy into the config files of MCP hosts, and takes it out again: the work of `on`, `off`, `sync` and
 * `status`.
 *
 * `known_hosts.ts` describes each host. This file turns a command (`request.ts`) into one task for each config file,
 * and plans each without writing: `review*.ts` decide on the file's servers, and `hooks/` on its hooks. Their changes
 * collect in a `PendingEdit`, which `syntax/` renders with every other byte kept. `node/apply.ts` then writes the files,
 * each after the journal (`journal.ts`) has recorded how to undo the write.
 *
 * @module
 */
import { causeOf } from "../std/text.ts";
import { CLAUDE_CODE } from "./claude/code.ts";
import { PendingEdit, type Write } from "./pending_edit.ts";
import { hasHook, hookFile, reviewHook } from "./claude/sync_hook.ts";
import type { Host } from "./host.ts";
import type { FileRecord, Journal } from "./journal.ts";
import { type Problem, Reader } from "./machine.ts";
import type { Change, Finding, Goal } from "./file_review.ts";
import { reviewFile } from "./review.ts";
import { Failure } from "../std/errors.ts";
import { goalFor } from "./request.ts";
import type { HostsRequest } from "./request.ts";

/** One file for a command to review. */
export interface Task {
  readonly host: Host;
  readonly goal: Goal;
  readonly file: string;
  readonly role: FileRecord["role"];
}

/** The servers found in one file, and the write to make, if any. Planning changes nothing on disk. */
export interface Plan {
  readonly text?: string;
  readonly write?: Write;
  readonly findings: readonly Finding[];
  readonly changes: readonly Change[];
  readonly problems: readonly Problem[];
  readonly projects: readonly string[];
  /** Whether the file itself could not be read or changed. */
  readonly failed?: boolean;
}

const NO_PLAN: Plan = { findings: [], changes: [], problems: [], projects: [] };

export function failure({ file }: Task, error: unknown): Plan {
  // A journal that cannot be written ends the command.
  if (error instanceof Failure) throw error;
  return { ...NO_PLAN, problems: [{ file, cause: causeOf(error) }], failed: true };
}

/** One hook syncs every host, so remove it only when the last host, or Claude Code itself, is switched off. */
function dropsHook({ mode, hosts }: HostsRequest, journal: Journal): boolean {
  if (mode !== "off") return false;
  return Object.keys(journal.hosts).length === 0 || (hosts.includes(CLAUDE_CODE) && !journal.hosts[CLAUDE_CODE.id]);
}

export function tasksOf(request: HostsRequest, journal: Journal): Task[] {
  const { mode, machine, auto } = request;
  // `on` may have run with other variables, such as CODEX_HOME, so the journal can name files that this run would not
  // find.
  const journalled = (host: Host, role: Task["role"]): string[] =>
    Object.entries(journal.files).filter(([, each]) => each.host === host.id && each.role === role).map(([file]) =>
      file
    );
  const tasks = (host: Host, role: Task["role"], files: readonly string[]): Task[] => {
    const goal = goalFor(request, journal, host);
    return goal ? [...new Set(files)].map((file) => ({ host, goal, file, role })) : [];
  };
  const servers = request.hosts.flatMap((host) => {
    // Claude Code's approvals are in settings files that only the same variables would find, so only `off` uses its
    // journalled files.
    const others = mode === "off" || host !== CLAUDE_CODE ? journalled(host, "servers") : [];
    return tasks(host, "servers", [...host.files(machine), ...others]);
  });
  const hooks = [
    ...(auto || dropsHook(request, journal) ? [hookFile(machine)] : []),
    ...(mode === "on" || dropsHook(request, journal) ? journalled(CLAUDE_CODE, "hook") : []),
  ];
  return [...servers, ...tasks(CLAUDE_CODE, "hook", hooks)];
}

function plan({ machine, auto, checkReplaceable, sha256 }: HostsRequest, journal: Journal, task: Task): Plan {
  const { host, goal, file, role } = task;
  const text = machine.read(file);
  if (text === undefined && (role === "servers" || !auto)) return NO_PLAN;
  const record = journal.files[file] ?? { host: host.id, role, originals: [], made: [], hidden: [], undo: [] };
  const edit = new PendingEdit(host.syntax, text, record);
  const reader = new Reader(machine);
  const wantsHook = (): boolean => goal.mode === "on" && (auto || hasHook(edit, goal.home));
  const { findings, changes } = role === "servers"
    ? reviewFile(reader, host, file, edit, goal)
    : { findings: [], changes: reviewHook(reader, edit, goal, wantsHook()) };
  const write = edit.finish(sha256);
  if (write) checkReplaceable(file);
  const projects = role === "servers" ? host.projects?.(edit.get([])) ?? [] : [];
  return { text, write, findings, changes, problems: reader.problems, projects };
}

export function tryPlan(request: HostsRequest, journal: Journal, task: Task): Plan {
  try {
    return plan(request, journal, task);
  } catch (error) {
    return failure(task, error);
  }
}
