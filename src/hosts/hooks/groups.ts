// All three hosts keep hooks as `hooks.EVENT[].hooks[]`. This file edits ours there, and leaves all others in their places.
import { isList, isObject, type Json, type JsonObject, member } from "../../std/json.ts";
import type { PendingEdit } from "../pending_edit.ts";
import { itemsOf, merged, same } from "../values.ts";

export type IsOurs = (hook: JsonObject) => boolean;

/** Our hooks among one event's groups. */
export function findHooks(
  groups: Json | undefined,
  isOurs: IsOurs,
): { group: number; index: number; hook: JsonObject }[] {
  return itemsOf(groups).flatMap((each, group) =>
    itemsOf(member(each, "hooks")).flatMap((hook, index) =>
      isObject(hook) && isOurs(hook) ? [{ group, index, hook }] : []
    )
  );
}

/**
 * Adds, corrects or removes our hook for one event. `added` holds keys that a new hook gets, and that the user may
 * change. Says what was done, if anything.
 */
export function putHook(
  edit: PendingEdit,
  event: string,
  isOurs: IsOurs,
  wanted: JsonObject | undefined,
  added: JsonObject = {},
): "added" | "updated" | "removed" | undefined {
  const path = ["hooks", event];
  const groups = edit.get(path) ?? [];
  if (findHooks(groups, isOurs).length === 0) {
    if (!wanted) return undefined;
    const all = edit.get(["hooks"]);
    if (!isList(groups) || edit.get(path) === null || (all !== undefined && !isObject(all))) {
      throw new Error("its hooks have an unknown form");
    }
    edit.putList(path, [...groups, { hooks: [{ ...wanted, ...added }] }]);
    return "added";
  }
  const next = itemsOf(groups).flatMap((group) => {
    if (!isObject(group) || findHooks([group], isOurs).length === 0) return [group];
    const kept = itemsOf(group.hooks).flatMap((hook) =>
      !isObject(hook) || !isOurs(hook) ? [hook] : wanted ? [merged(hook, wanted)] : []
    );
    return kept.length === 0 ? [] : [merged(group, { hooks: kept })];
  });
  if (same(next, groups)) return undefined;
  edit.putList(path, next);
  return wanted ? "updated" : "removed";
}
