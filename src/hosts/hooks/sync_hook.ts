// The hook of `on --auto`, with which Claude Code runs `sync` as it starts.
import { type JsonObject, textMember } from "../../std/json.ts";
import { shellWord } from "../../std/shell.ts";
import type { Change, Goal } from "../file_review.ts";
import type { Machine, Reader } from "../machine.ts";
import type { PendingEdit } from "../pending_edit.ts";
import { same, stringsOf } from "../values.ts";
import { claudeBlocker } from "./forms.ts";
import { findHooks, type IsOurs, putHook } from "./groups.ts";

const EVENT = "SessionStart";
/** Longer than `sync` may wait for a host's stale lock. */
const TIMEOUT_SECONDS = 30;

/**
 * Every version of Claude Code can run a shell command line. Windows has no single shell to quote for, so there the
 * hook uses `args`.
 */
export function claudeHook({ system }: Machine, words: readonly string[]): JsonObject {
  if (system !== "windows") return { type: "command", command: words.map((word) => shellWord(word)).join(" ") };
  return { type: "command", command: words[0], args: words.slice(1) };
}

function syncs(home: string): IsOurs {
  return (hook) =>
    textMember(hook, "command")?.endsWith(` sync --home ${shellWord(home)}`) ||
    same(stringsOf(hook.args).slice(-3), ["sync", "--home", home]);
}

/** Whether Claude Code's settings run `sync` for this home. */
export function hasSyncHook(edit: PendingEdit, home: string): boolean {
  return findHooks(edit.get(["hooks", EVENT]), syncs(home)).length > 0;
}

/** Adds, corrects or removes the hook in Claude Code's settings. */
export function reviewSyncHook(reader: Reader, edit: PendingEdit, { launcher, home }: Goal, wanted: boolean): Change[] {
  const after = wanted ? claudeHook(reader.machine, [...launcher, "sync", "--home", home]) : undefined;
  const action = putHook(edit, EVENT, syncs(home), after, { timeout: TIMEOUT_SECONDS });
  const blocker = action && wanted ? claudeBlocker(reader, "user", []) : undefined;
  const notes = blocker === undefined ? [] : [`the host may not run it, since ${blocker}`];
  return action ? [{ action, name: `the ${EVENT} hook`, before: undefined, after, notes }] : [];
}
