import type { Host } from "./host.ts";
import { type Problem, Reader } from "./machine.ts";
import type { Change, Finding } from "./file_review.ts";
import { reviewOthers } from "./review.ts";
import { selects } from "./selection.ts";
import type { Plan, Task } from "./plan.ts";
import type { HostsRequest } from "./request.ts";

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
}

function namesOf({ name, alias }: Finding): string[] {
  return alias === undefined ? [name] : [name, alias];
}

/**
 * Groups the plans by host. For `on` and `status`, adds the servers of project and managed files, which are never
 * edited.
 */
export function resultsByHost({ mode, machine, selection }: HostsRequest, plans: Map<Task, Plan>): HostResult[] {
  const projects = [...new Set([machine.workingFolder, ...[...plans.values()].flatMap((each) => each.projects)])];
  return [...Map.groupBy(plans, ([task]) => task.host)].map(([host, own]) => {
    const reader = new Reader(machine);
    const others = mode === "on" || mode === "status" ? reviewOthers(reader, host, projects) : [];
    const findings = [...own.flatMap(([, plan]) => plan.findings), ...others];
    const changes = own.flatMap(([{ file }, plan]) => plan.changes.map((change) => ({ ...change, file })));
    const problems = [...own.flatMap(([, plan]) => plan.problems), ...reader.problems];
    return {
      host,
      present: own.some(([, { text, failed }]) => text !== undefined || failed),
      findings: findings.filter((finding) => selects(selection, ...namesOf(finding))),
      names: [...findings.flatMap(namesOf), ...changes.map(({ name }) => name)],
      changes,
      problems: problems.filter(({ file }, at) => problems.findIndex((each) => each.file === file) === at),
    };
  });
}
