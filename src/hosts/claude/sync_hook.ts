import { isList, isObject, type Json, type JsonObject, member, textMember } from "../../std/json.ts";
import { claudeFolder, ClaudeSettings } from "./settings.ts";
import type { PendingEdit } from "../pending_edit.ts";
import type { Machine, Reader } from "../machine.ts";
import type { Change, Goal } from "../file_review.ts";
import { itemsOf, merged, same, stringsOf } from "../values.ts";
import { shellWord } from "../../std/shell.ts";

const GROUPS = ["hooks", "SessionStart"];
/** Longer than `sync` may wait for a host's stale lock. */
const TIMEOUT_SECONDS = 30;

export function hookFile(machine: Machine): string {
  return machine.resolve(claudeFolder(machine), "settings.json");
}

/**
 * Every version of Claude Code can run a shell command line. Windows has no single shell to quote for, so there the
 * hook uses `args`.
 */
function hookFor(machine: Machine, { launcher, home }: Goal): JsonObject {
  const words = [...launcher, "sync", "--home", home];
  if (machine.system !== "windows") return { type: "command", command: words.map((word) => shellWord(word)).join(" ") };
  return { type: "command", command: words[0], args: words.slice(1) };
}

function isSyncHook(hook: Json, home: string): boolean {
  return textMember(hook, "command")?.endsWith(` sync --home ${shellWord(home)}`) ||
    same(stringsOf(member(hook, "args")).slice(-3), ["sync", "--home", home]);
}

/** Whether Claude Code's settings run `sync` for this home. */
export function hasHook(edit: PendingEdit, home: string): boolean {
  return itemsOf(edit.get(GROUPS)).some((group) =>
    itemsOf(member(group, "hooks")).some((hook) => isSyncHook(hook, home))
  );
}

/** The settings that would keep Claude Code from running the hook, as notes for the user. */
function blockers(reader: Reader): string[] {
  return new ClaudeSettings(reader, undefined).files([]).flatMap(({ file, value }) =>
    ["disableAllHooks", "allowManagedHooksOnly"].filter((key) => member(value, key) === true)
      .map((key) => `the host may not run it, since ${file} sets ${key}`)
  );
}

/** Adds, corrects or removes our `SessionStart` hook in Claude Code's settings. */
export function reviewHook(reader: Reader, edit: PendingEdit, goal: Goal, wanted: boolean): Change[] {
  const hook = hookFor(reader.machine, goal);
  const groups = edit.get(GROUPS) ?? [];
  const change = (action: Change["action"]): Change[] => [
    {
      action,
      name: "the SessionStart hook",
      before: undefined,
      after: wanted ? hook : undefined,
      notes: wanted ? blockers(reader) : [],
    },
  ];
  if (!hasHook(edit, goal.home)) {
    if (!wanted) return [];
    if (!isList(groups) || !isObject(edit.get(["hooks"]) ?? {})) throw new Error("its hooks have an unknown form");
    edit.putList(GROUPS, [...groups, { hooks: [{ ...hook, timeout: TIMEOUT_SECONDS }] }]);
    return change("added");
  }
  const next = itemsOf(groups).flatMap((group) => {
    const hooks = itemsOf(member(group, "hooks"));
    if (!isObject(group) || !hooks.some((each) => isSyncHook(each, goal.home))) return [group];
    const kept = hooks.flatMap((each) => {
      if (!isObject(each) || !isSyncHook(each, goal.home)) return [each];
      return wanted ? [merged(each, hook)] : [];
    });
    return kept.length === 0 ? [] : [merged(group, { hooks: kept })];
  });
  if (same(next, groups)) return [];
  edit.putList(GROUPS, next);
  return change(wanted ? "updated" : "removed");
}
