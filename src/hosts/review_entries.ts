import { isObject, type JsonObject } from "../bytes/json.ts";
import { launchOf, replacedMembers, rewrapEntry, unwrapEntry, wrapEntry, wrapperIn } from "./entry.ts";
import type { Obstacle, Server, ServerList } from "./host.ts";
import { type Change, findingOf, missingProgram, NOT_YET, type Pass, usesHome, wrapperFor } from "./pass.ts";
import { urlOf } from "./remote_entry.ts";
import { selects } from "./selection.ts";
import type { Path } from "./syntax.ts";
import { HOSTS } from "./table.ts";
import { membersOf, same } from "./values.ts";
import type { Found } from "./wrapper.ts";

/** The entry to put in a server's place, if any, and what speaks against a wrapper, whether or not one is there. */
interface Verdict {
  readonly change?: { readonly action: Change["action"]; readonly entry: JsonObject; readonly notes?: string[] };
  readonly obstacle?: Obstacle;
}

/** Hosts differ in which remote entries they run, and how. Each would run a wrapped one. */
function linkObstacle({ machine, host, file }: Pass, entry: JsonObject): Obstacle | undefined {
  if (urlOf(host, launchOf(host, entry)) === undefined) return undefined;
  const real = machine.realPath(file);
  if (real === undefined) return undefined;
  const other = HOSTS.find((each) =>
    each !== host && each.files(machine).some((its) => machine.realPath(its) === real)
  );
  return other && { reason: `it is remote, and ${other.label} reads the same file through a link` };
}

function judgeBare(pass: Pass, server: Server, entry: JsonObject): Verdict {
  const { machine, host, goal, rules } = pass;
  if (goal.mode === "off") return {};
  const wrapped = rules.obstacle?.(server, entry) ?? wrapEntry(machine, host, entry, wrapperFor(pass, server.name));
  if (!("entry" in wrapped)) return { obstacle: wrapped };
  const obstacle = linkObstacle(pass, entry);
  if (obstacle) return { obstacle };
  if (goal.mode === "status" || !selects(goal.selection, server.name)) return {};
  return { change: { action: "wrapped", entry: wrapped.entry } };
}

function judgeWrapped(pass: Pass, server: Server, entry: JsonObject, found: Found, was?: JsonObject): Verdict {
  const { machine, host, goal, rules } = pass;
  const original = usesHome(pass, found) ? unwrapEntry(host, entry, found, was) : undefined;
  if (!original) return {};
  // An entry of ours may have been renamed, or imported into another file. Nobody writes our shell script by hand.
  const ours = was !== undefined || (found.plain && (found.shell || (goal.wrappedNames?.includes(found.name) ?? true)));
  const selected = selects(goal.selection, server.name);
  if (goal.mode === "off") return ours && selected ? { change: { action: "restored", entry: original } } : {};

  const obstacle = rules.obstacle?.(server, original);
  if (ours && obstacle?.unwrap) {
    if (goal.mode === "status") return { obstacle: { reason: `${obstacle.reason}; run "sync"` } };
    return { change: { action: "restored", entry: original, notes: [obstacle.reason] }, obstacle };
  }
  if (goal.mode === "status" || !found.plain || found.outer.length > 0) return { obstacle };
  const asked = ours && goal.mode === "on" && selected;
  if (!asked && missingProgram(machine, found) === undefined) return { obstacle };
  const updated = rewrapEntry(host, entry, found, wrapperFor(pass, found.name, asked ? goal.fallback : found.fallback));
  return same(updated, entry) ? { obstacle } : { change: { action: "updated", entry: updated }, obstacle };
}

function review(pass: Pass, path: Path, server: Server): void {
  const { machine, host, draft, rules } = pass;
  const { name, project, entry } = server;
  if (!isObject(entry)) return;
  const found = wrapperIn(host, entry);
  const { change, obstacle } = found
    ? judgeWrapped(pass, server, entry, found, draft.original(path))
    : judgeBare(pass, server, entry);
  if (change) {
    draft.put(path, change.entry);
    if (change.action === "wrapped") draft.noteOriginal(path, replacedMembers(host, entry, change.entry));
    if (change.action === "restored") draft.noteOriginal(path, undefined);
    const [before, after] = [launchOf(host, entry), launchOf(host, change.entry)];
    pass.changes.push({ action: change.action, name, project, before, after, notes: change.notes });
  }
  const now = { ...server, entry: change?.entry ?? entry };
  const finding = findingOf(machine, host, now, obstacle ?? { reason: NOT_YET }, rules.disabled?.(server));
  const reasons = [finding.reason, obstacle?.reason].filter((reason) => reason !== undefined);
  pass.findings.push(
    finding.state === "audited" && reasons.length > 0 ? { ...finding, reason: reasons.join("; ") } : finding,
  );
}

/** Whether an entry of a list is a wrapped copy that we keep. */
export function copyIn(pass: Pass, list: ServerList, name: string): Found | undefined {
  const found = wrapperIn(pass.host, pass.draft.get([...list.path, name]));
  return found?.origin !== undefined && list.project !== undefined && usesHome(pass, found) ? found : undefined;
}

/** Wraps or restores the entries of one map of servers, copies aside. */
export function reviewEntries(pass: Pass, list: ServerList): void {
  const { scope, project } = list;
  for (const [name, entry] of membersOf(pass.draft.get(list.path))) {
    if (!copyIn(pass, list, name)) review(pass, [...list.path, name], { name, file: pass.file, scope, project, entry });
  }
}
