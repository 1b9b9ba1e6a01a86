import { createHash } from "node:crypto";
import { join } from "node:path";
import { sleep } from "../bytes/later.ts";
import { causeOf } from "../bytes/text.ts";
import { CLAUDE_CODE } from "../hosts/claude_code.ts";
import { Draft, type Write } from "../hosts/draft.ts";
import { hasHook, hookFile, reviewHook } from "../hosts/hook.ts";
import type { Host } from "../hosts/host.ts";
import { EMPTY_JOURNAL, type FileRecord, type Journal } from "../hosts/journal.ts";
import { type Problem, Reader } from "../hosts/machine.ts";
import type { Change, Finding, Goal } from "../hosts/pass.ts";
import { reviewFile, reviewOthers } from "../hosts/review.ts";
import { checkReplaceable, discardDraft, replaceConfig } from "../os/config_file.ts";
import { makePrivateFolder } from "../os/files.ts";
import { withHostLock } from "../os/host_lock.ts";
import { FileLock } from "../os/lock.ts";
import { Failure } from "./errors.ts";
import { goalFor, journalAfter, type Request } from "./host_request.ts";
import { JournalFile } from "./journal_file.ts";
import { warn } from "./terminal.ts";

/** How often a file is planned afresh because its host has written it meanwhile. */
const MAX_TRIES = 20;
const RETRY_MS = 25;

/** What a command found and did in one host. */
export interface Outcome {
  readonly host: Host;
  /** Whether any of its files is there. */
  present: boolean;
  readonly findings: Finding[];
  readonly changes: (Change & { readonly file: string })[];
  readonly problems: Problem[];
}

interface Task {
  readonly host: Host;
  readonly goal: Goal;
  readonly file: string;
  readonly role: FileRecord["role"];
}

interface Plan {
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

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

function failure({ file }: Task, error: unknown): Plan {
  // A journal that cannot be written ends the command.
  if (error instanceof Failure) throw error;
  return { ...NO_PLAN, problems: [{ file, cause: causeOf(error) }], failed: true };
}

/** The hook serves every host, so it goes with the last of them, or with Claude Code. */
function dropsHook({ mode, hosts }: Request, journal: Journal): boolean {
  if (mode !== "off") return false;
  return Object.keys(journal.hosts).length === 0 || (hosts.includes(CLAUDE_CODE) && !journal.hosts[CLAUDE_CODE.id]);
}

function tasksOf(request: Request, journal: Journal): Task[] {
  const { mode, machine, args } = request;
  // Variables such as CODEX_HOME may have led `on` to files that this environment does not.
  const journalled = (host: Host, role: Task["role"]): string[] =>
    Object.entries(journal.files).filter(([, each]) => each.host === host.id && each.role === role).map(([file]) =>
      file
    );
  const tasks = (host: Host, role: Task["role"], files: readonly string[]): Task[] => {
    const goal = goalFor(request, journal, host);
    return goal ? [...new Set(files)].map((file) => ({ host, goal, file, role })) : [];
  };
  const servers = request.hosts.flatMap((host) => {
    // Claude Code's consent is in files that only its own environment leads to.
    const others = mode === "off" || host !== CLAUDE_CODE ? journalled(host, "servers") : [];
    return tasks(host, "servers", [...host.files(machine), ...others]);
  });
  const hooks = [
    ...(args.has("auto") || dropsHook(request, journal) ? [hookFile(machine)] : []),
    ...(mode === "on" || dropsHook(request, journal) ? journalled(CLAUDE_CODE, "hook") : []),
  ];
  return [...servers, ...tasks(CLAUDE_CODE, "hook", hooks)];
}

function plan({ machine, args }: Request, journal: Journal, task: Task): Plan {
  const { host, goal, file, role } = task;
  const text = machine.read(file);
  if (text === undefined && (role === "servers" || !args.has("auto"))) return NO_PLAN;
  const record = journal.files[file] ?? { host: host.id, role, originals: [], made: [], hidden: [], undo: [] };
  const draft = new Draft(host.syntax, text, record);
  const reader = new Reader(machine);
  const wantsHook = (): boolean => goal.mode === "on" && (args.has("auto") || hasHook(draft, goal.home));
  const { findings, changes } = role === "servers"
    ? reviewFile(reader, host, file, draft, goal)
    : { findings: [], changes: reviewHook(reader, draft, goal, wantsHook()) };
  const write = draft.finish(sha256);
  if (write) checkReplaceable(file);
  const projects = role === "servers" ? host.projects?.(draft.get([])) ?? [] : [];
  return { text, write, findings, changes, problems: reader.problems, projects };
}

function tryPlan(request: Request, journal: Journal, task: Task): Plan {
  try {
    return plan(request, journal, task);
  } catch (error) {
    return failure(task, error);
  }
}

/** Undefined if the host wrote the file first. */
function commit(request: Request, journal: JournalFile, task: Task): Plan | undefined {
  discardDraft(task.file);
  const planned = tryPlan(request, journal.value, task);
  if (!planned.write) return planned;
  const before = journal.value.files[task.file];
  // A crash from here on leaves the old file or the new, each whole, and a journal that fits both.
  journal.saveRecord(task.file, planned.write.during);
  const replaced = replaceConfig(task.file, planned.text, planned.write.text);
  journal.saveRecord(task.file, replaced ? planned.write.after : before);
  return replaced ? planned : undefined;
}

async function carryOut(request: Request, journal: JournalFile, task: Task): Promise<Plan> {
  try {
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      const lock = task.role === "servers" && request.machine.realPath(task.file) ? task.host.lock : undefined;
      const done = await withHostLock(task.file, lock, () => commit(request, journal, task));
      // A file that a host is writing in place does not parse for a moment.
      if (done && !(done.failed && tries < 3)) return done;
      await sleep(RETRY_MS);
    }
    throw new Error("its host keeps writing it");
  } catch (error) {
    return failure(task, error);
  }
}

/** Once `off` has dealt with all of a host, what the journal says of its files is of no more use. */
function forgotten({ mode, hosts, selection }: Request, journal: Journal, plans: Map<Task, Plan>): Journal {
  if (mode !== "off" || !selection.all || selection.names.length > 0) return journal;
  const done = [...plans].filter(([{ host, role }, { failed }]) =>
    !failed && (role === "hook" || hosts.includes(host))
  );
  const files = Object.entries(journal.files).filter(([file]) => !done.some(([task]) => task.file === file));
  return { ...journal, files: Object.fromEntries(files) };
}

async function underLock(request: Request): Promise<Map<Task, Plan>> {
  const path = join(request.home.path, "hosts.lock");
  let lock: FileLock | undefined;
  try {
    makePrivateFolder(request.home.path);
    lock = await FileLock.open(path);
    await lock.acquire();
  } catch (error) {
    lock?.close();
    throw new Failure(`Cannot lock ${path}: ${causeOf(error)}`);
  }
  try {
    // Another command may have run since the first look.
    const journal = new JournalFile(request.home);
    discardDraft(journal.path);
    journal.save(journalAfter(request, journal.value));
    const plans = new Map<Task, Plan>();
    for (const task of tasksOf(request, journal.value)) plans.set(task, await carryOut(request, journal, task));
    journal.save(forgotten(request, journal.value, plans));
    return plans;
  } finally {
    lock.close();
  }
}

function outcomesOf(request: Request, plans: Map<Task, Plan>): Outcome[] {
  const { mode, machine, selection } = request;
  const outcomes = new Map<Host, Outcome>();
  for (const [{ host, file }, { text, failed, findings, changes, problems }] of plans) {
    const outcome = outcomes.get(host) ?? { host, present: false, findings: [], changes: [], problems: [] };
    outcomes.set(host, outcome);
    outcome.present ||= text !== undefined || failed === true;
    outcome.findings.push(...findings);
    outcome.changes.push(...changes.map((change) => ({ ...change, file })));
    outcome.problems.push(...problems.filter((each) => !outcome.problems.some((known) => known.file === each.file)));
  }
  if (mode !== "on" && mode !== "status") return [...outcomes.values()];
  const projects = new Set([machine.workingFolder, ...[...plans.values()].flatMap((each) => each.projects)]);
  for (const outcome of outcomes.values()) {
    const reader = new Reader(machine);
    outcome.findings.push(...reviewOthers(reader, outcome.host, [...projects], selection));
    outcome.problems.push(
      ...reader.problems.filter((each) => !outcome.problems.some(({ file }) => file === each.file)),
    );
  }
  return [...outcomes.values()];
}

/** Carries out a request. The first look takes no lock and writes nothing, and is all that most runs of `sync` need. */
export async function workOnHosts(asked: Request): Promise<Outcome[]> {
  const stored = new JournalFile(asked.home);
  const request = { ...asked, journalLost: stored.value === EMPTY_JOURNAL };
  if (stored.damage && request.mode === "sync") {
    throw new Failure(stored.damage, { hint: 'run "off", then "on", to start a new one' });
  }
  if (stored.damage) warn(`${stored.damage}; going by the hosts' files alone`);
  const journal = journalAfter(request, stored.value);
  const plans = new Map(tasksOf(request, journal).map((task) => [task, tryPlan(request, journal, task)]));
  if (request.mode === "status" || request.args.has("dry-run")) return outcomesOf(request, plans);
  const pending = stored.differsFrom(forgotten(request, journal, plans)) ||
    [...plans.values()].some(({ write, failed }) => write || failed);
  return outcomesOf(request, pending ? await underLock(request) : plans);
}
