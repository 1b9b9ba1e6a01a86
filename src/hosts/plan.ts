/**
 * Puts the proxy into the config files of MCP hosts, and takes it out again: the work of `on`, `off`, `sync` and
 * `status`.
 *
 * `known_hosts.ts` describes each host. `tasks.ts` turns a command (`request.ts`) into one task for each config file.
 * This file plans each without writing: `review*.ts` decide on the file's servers, and `hooks/` on its hooks. Their changes
 * collect in a `PendingEdit`, which `syntax/` renders with every other byte kept. `node/apply.ts` then writes the files,
 * each after the journal (`journal.ts`) has recorded how to undo the write.
 *
 * @module
 */
import { causeOf } from "../std/text.ts";
import { PendingEdit, type Write } from "./pending_edit.ts";
import { hasSyncHook, reviewSyncHook } from "./hooks/sync_hook.ts";
import { reviewToolHooks } from "./hooks/tool_hooks.ts";
import type { Task } from "./tasks.ts";
import type { Journal } from "./journal.ts";
import { type Problem, Reader } from "./machine.ts";
import type { Change, Finding } from "./file_review.ts";
import { reviewFile } from "./review.ts";
import { Failure } from "../std/errors.ts";
import type { HostsRequest } from "./request.ts";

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

function plan({ machine, auto, checkReplaceable, sha256 }: HostsRequest, journal: Journal, task: Task): Plan {
  const { host, goal, file, syntax, role, syncHook, toolHooks } = task;
  const text = machine.read(file);
  if (text === undefined && !(syncHook && auto) && !toolHooks?.asked) return NO_PLAN;
  const record = journal.files[file] ??
    { host: host.id, role, project: goal.project, originals: [], made: [], hidden: [], undo: [] };
  const edit = new PendingEdit(syntax, text, record);
  const reader = new Reader(machine);
  const servers = role === "servers" ? reviewFile(reader, host, file, edit, goal) : undefined;
  const wantsSync = (): boolean => goal.mode === "on" && (auto || hasSyncHook(edit, goal.home));
  const changes = [
    ...servers?.changes ?? [],
    ...syncHook ? reviewSyncHook(reader, edit, goal, wantsSync()) : [],
    ...toolHooks ? reviewToolHooks(reader, host, edit, goal, toolHooks) : [],
  ];
  const write = edit.finish(sha256);
  if (write) checkReplaceable(file);
  const projects = servers && goal.project === undefined ? host.projects?.(edit.get([])) ?? [] : [];
  return { text, write, findings: servers?.findings ?? [], changes, problems: reader.problems, projects };
}

export function tryPlan(request: HostsRequest, journal: Journal, task: Task): Plan {
  try {
    return plan(request, journal, task);
  } catch (error) {
    return failure(task, error);
  }
}
