import type { Host } from "./host.ts";
import { type Problem, Reader } from "./machine.ts";
import type { Change, Finding } from "./file_review.ts";
import { reviewOthers } from "./review.ts";
import { selects } from "./selection.ts";
import type { Plan } from "./plan.ts";
import type { HostsRequest } from "./request.ts";
import type { Task } from "./tasks.ts";
import { type BuiltinState, builtinState, isInUse } from "./hooks/tool_hooks.ts";
import { HOOK_FORMS } from "./hooks/forms.ts";
import type { Journal } from "./journal.ts";

/** What a command found and did in one host. */
export interface HostResult {
  readonly host: Host;
  /** Whether any of the host's config files exists. */
  readonly present: boolean;
  /** The findings for the selected servers. */
  readonly findings: Finding[];
  /** The names and aliases of all servers found, selected or not. */
  readonly names: readonly string[];
  readonly changes: readonly (Change & { readonly file: string })[];
  readonly problems: readonly Problem[];
  /** Whether `on` is in force for the host. */
  readonly on: boolean;
  /** Set by `on` and `status`, for a host that has hooks and is in use. */
  readonly builtin?: BuiltinState;
}

function namesOf({ name, alias }: Finding): string[] {
  return alias === undefined ? [name] : [name, alias];
}

/**
 * Groups the plans by host. For `on` and `status`, adds the servers of other projects and of managed files, and the
 * state of the hooks.
 */
export function resultsByHost(
  { mode, machine, selection, home, sha256 }: HostsRequest,
  journal: Journal,
  plans: Map<Task, Plan>,
): HostResult[] {
  const projects = [...new Set([machine.workingFolder, ...[...plans.values()].flatMap((each) => each.projects)])];
  return [...Map.groupBy(plans, ([task]) => task.host)].map(([host, own]) => {
    const reader = new Reader(machine);
    const reports = mode === "on" || mode === "status";
    const others = reports ? reviewOthers(reader, host, projects, own.map(([{ file }]) => file)) : [];
    const present = own.some(([{ goal }, { text, failed }]) =>
      goal.project === undefined && (text !== undefined || failed)
    );
    const saved = journal.hosts[host.id], form = HOOK_FORMS.get(host.id);
    const hooks = reports && form && (present || isInUse(machine, host, form))
      ? builtinState(reader, host, home.path, sha256)
      : undefined;
    const removed = hooks?.state === "off" && saved?.builtin !== undefined && mode === "status";
    const findings = [...own.flatMap(([, plan]) => plan.findings), ...others];
    const changes = own.flatMap(([{ file }, plan]) => plan.changes.map((change) => ({ ...change, file })));
    const problems = [...own.flatMap(([, plan]) => plan.problems), ...reader.problems];
    return {
      host,
      present,
      on: saved !== undefined,
      builtin: removed ? { state: "unaudited", reason: 'its hooks are gone; run "sync"' } : hooks,
      findings: findings.filter((finding) => selects(selection, ...namesOf(finding))),
      names: [...findings.flatMap(namesOf), ...changes.map(({ name }) => name)],
      changes,
      problems: problems.filter(({ file }, at) => problems.findIndex((each) => each.file === file) === at),
    };
  });
}
