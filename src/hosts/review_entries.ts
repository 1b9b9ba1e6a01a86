import { isObject, type JsonObject } from "../bytes/json.ts";
import { launchOf, replacedMembers, rewrapEntry, unwrapEntry, wrapEntry, wrapperIn } from "./entry.ts";
import type { Obstacle, Server, ServerList } from "./host.ts";
import { type Change, findingOf, missingProgram, NOT_YET, type Pass, usesHome, wrapperFor } from "./pass.ts";
import { selects } from "./selection.ts";
import type { Path } from "./syntax.ts";
import { membersOf, same } from "./values.ts";
import type { Found } from "./wrapper.ts";

/** The entry to put in a server's place, if any, and why the server is then not wrapped, if it is not. */
interface Verdict {
  readonly change?: { readonly action: Change["action"]; readonly entry: JsonObject; readonly notes?: string[] };
  readonly obstacle?: Obstacle;
}

function judgeBare(pass: Pass, server: Server, entry: JsonObject): Verdict {
  const { machine, host, goal, rules } = pass;
  if (goal.mode === "off") return {};
  const wrapped = rules.obstacle?.(server, entry) ?? wrapEntry(machine, host, entry, wrapperFor(pass, server.name));
  if (!("entry" in wrapped)) return { obstacle: wrapped };
  if (goal.mode === "status" || !selects(goal.selection, server.name)) return {};
  return { change: { action: "wrapped", entry: wrapped.entry } };
}

function judgeWrapped(pass: Pass, server: Server, entry: JsonObject, found: Found, was?: JsonObject): Verdict {
  const { machine, host, goal, rules } = pass;
  // An entry of ours may have been renamed, or imported into another file. Any other is the user's own work.
  const ours = was !== undefined || (found.plain && (goal.wrappedNames?.includes(found.name) ?? true));
  const broken = found.plain && goal.mode !== "off" && missingProgram(machine, found) !== undefined;
  if (goal.mode === "status" || !usesHome(pass, found) || !(ours || broken)) return {};
  const original = unwrapEntry(host, entry, found, was);
  const selected = selects(goal.selection, server.name);
  if (!original) return {};
  if (goal.mode === "off") return selected ? { change: { action: "restored", entry: original } } : {};

  const obstacle = rules.obstacle?.(server, original);
  if (ours && obstacle?.unwrap) {
    return { change: { action: "restored", entry: original, notes: [obstacle.reason] }, obstacle };
  }
  if (!found.plain || found.outer.length > 0) return {};
  const asked = ours && goal.mode === "on" && selected;
  if (!asked && !broken) return {};
  const updated = rewrapEntry(host, entry, found, wrapperFor(pass, found.name, asked ? goal.fallback : found.fallback));
  return same(updated, entry) ? {} : { change: { action: "updated", entry: updated } };
}

function review(pass: Pass, path: Path, server: Server): void {
  const { machine, host, draft, rules } = pass;
  const { name, project, entry } = server;
  if (!isObject(entry)) return;
  const found = wrapperIn(host, entry);
  const { change, obstacle = { reason: NOT_YET } } = found
    ? judgeWrapped(pass, server, entry, found, draft.original(path))
    : judgeBare(pass, server, entry);
  if (change) {
    draft.put(path, change.entry);
    if (change.action === "wrapped") draft.noteOriginal(path, replacedMembers(host, entry, change.entry));
    if (change.action === "restored") draft.noteOriginal(path, undefined);
    const [before, after] = [launchOf(host, entry), launchOf(host, change.entry)];
    pass.changes.push({ action: change.action, name, project, before, after, notes: change.notes });
  }
  if (!selects(pass.goal.selection, name)) return;
  const now = { ...server, entry: change?.entry ?? entry };
  pass.findings.push(findingOf(machine, host, now, obstacle, rules.disabled?.(server)));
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
