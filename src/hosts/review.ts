import { type Json, member } from "../std/json.ts";
import type { PendingEdit } from "./pending_edit.ts";
import type { Host, Original, Server, ServerList } from "./host.ts";
import type { Reader } from "./machine.ts";
import { type FileReview, type Finding, findingOf, type Goal } from "./file_review.ts";
import { urlOf } from "./remote_entry.ts";
import { reviewCopies } from "./review_copies.ts";
import { reviewEntries } from "./review_entries.ts";
import { reviewWorktrees, withWorktrees } from "./review_worktrees.ts";
import { membersOf } from "./values.ts";

function listsOf(host: Host, config: Json | undefined): ServerList[] {
  return host.lists?.(config) ?? [{ path: [host.key], scope: "user" }];
}

/** Edits a host's config file as the goal asks, and reports the file's servers. */
export function reviewFile(reader: Reader, host: Host, file: string, edit: PendingEdit, goal: Goal): FileReview {
  const config = edit.get([]);
  // `off` reads no other file, so a broken settings file cannot stop it.
  const rules = (goal.mode === "off" ? undefined : host.rules?.(reader, file, config)) ?? {};
  const review: FileReview = { machine: reader.machine, host, goal, file, rules, edit, findings: [], changes: [] };
  const originals: Map<string | undefined, Original[]> = Map.groupBy(rules.originals?.() ?? [], (each) => each.project);
  for (const list of listsOf(host, config)) {
    reviewEntries(review, list);
    if (list.project === undefined) continue;
    const others = rules.worktreeServers?.(list.project) ?? [];
    reviewCopies(review, list, (originals.get(list.project) ?? []).map((each) => withWorktrees(review, each, others)));
    reviewWorktrees(review, list, others);
  }
  return review;
}

/** The servers of a host's files that are not the user's own: a project's and an administrator's. */
export function reviewOthers(reader: Reader, host: Host, projects: readonly string[]): Finding[] {
  const { machine } = reader;
  const seen = new Set(host.files(machine).map((file) => machine.realPath(file)));
  const servers: Server[] = [...host.managed?.(reader) ?? []];
  for (const project of projects) {
    for (const file of (host.projectFiles ?? []).map((name) => machine.resolve(project, name))) {
      const real = machine.realPath(file);
      if (real === undefined || seen.has(real)) continue;
      seen.add(real);
      for (const [name, entry] of membersOf(member(reader.value(file, host.syntax), host.key))) {
        servers.push({ name, file, scope: "project", project, entry });
      }
    }
  }
  // In Codex, an entry with no command or URL only changes the settings of a server that another file declares.
  return servers.filter(({ entry }) => (member(entry, "command") ?? urlOf(host, entry)) !== undefined).map((server) => {
    const reason = server.scope === "managed"
      ? `an administrator keeps it in ${server.file}`
      : `${server.file} may be checked in, and so is never edited`;
    const disabled = member(server.entry, "disabled") === true || member(server.entry, "enabled") === false;
    return findingOf(machine, host, server, { reason }, disabled);
  });
}
