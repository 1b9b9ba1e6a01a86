import { isList, isObject, type JsonObject } from "../std/json.ts";
import { wrapEntry, wrapperIn } from "./entry.ts";
import type { Obstacle, Original, Server, ServerList } from "./host.ts";
import { type FileReview, findingOf, NOT_YET, wrapperFor } from "./file_review.ts";
import { copyIn } from "./review_entries.ts";
import { selects } from "./selection.ts";
import { itemsOf, membersOf, same } from "./values.ts";
import { isAbsolute, type ParsedWrapper } from "./wrapper.ts";

/**
 * The `--copy-of` value for a project's server. Such a copy has its original's name, and so overrides it. A plugin's
 * copy has another name, so its original must be disabled.
 */
const PROJECT = "project";

function isDisabled({ edit }: FileReview, list: ServerList, name: string): boolean {
  return list.disabled !== undefined && itemsOf(edit.get(list.disabled)).includes(name);
}

function setDisabled(review: FileReview, list: ServerList, name: string, disabled: boolean): void {
  if (!list.disabled || isDisabled(review, list, name) === disabled) return;
  const names = itemsOf(review.edit.get(list.disabled));
  review.edit.putList(list.disabled, disabled ? [...names, name] : names.filter((each) => each !== name));
}

/**
 * Disables a plugin's server in favour of its copy, or enables it again. The copy is in the same file, so no crash
 * leaves one change without the other.
 */
function setHidden(review: FileReview, list: ServerList, origin: string, hidden: boolean): void {
  if (origin === PROJECT || !list.disabled) return;
  setDisabled(review, list, origin, hidden);
  review.edit.noteHidden([...list.disabled, origin], hidden);
}

function hiddenByUs({ edit }: FileReview, list: ServerList): string[] {
  return edit.hidden.filter((path) => same(path.slice(0, -1), list.disabled)).map((path) => String(path.at(-1)));
}

function removeCopy(review: FileReview, list: ServerList, name: string, origin: string, notes?: string[]): void {
  const path = [...list.path, name];
  const before = review.edit.get(path);
  setHidden(review, list, origin, false);
  // A user who disabled the copy meant to disable the server, so disable the original.
  if (origin !== PROJECT && isDisabled(review, list, name)) {
    setDisabled(review, list, origin, true);
    setDisabled(review, list, name, false);
  }
  review.edit.put(path, undefined);
  review.changes.push({ action: "removed", name, project: list.project, before, after: undefined, notes });
}

/**
 * Whether an original's entry starts an installed proxy. A program inside the project does not count, since it could be
 * anything.
 */
function auditsItself({ host }: FileReview, { entry, project = "" }: Original): boolean {
  const found = wrapperIn(host, entry);
  const installed = (path: string): boolean => !/[\\/]/.test(path) || (isAbsolute(path) && !path.startsWith(project));
  return found !== undefined && found.outer.length === 0 && found.launcher.every(installed);
}

function wantedCopy(
  review: FileReview,
  list: ServerList,
  original: Original,
  copy?: ParsedWrapper,
): { entry: JsonObject } | Obstacle {
  const { machine, host, goal, edit } = review;
  const { name, copyName, origin, entry } = original;
  if (original.obstacle) return original.obstacle;
  const taken = !copy && edit.get([...list.path, copyName]) !== undefined;
  if (origin === PROJECT && taken) return { reason: "a local server of the same name takes its place", inactive: true };
  if (origin !== PROJECT) {
    if (!copy && isDisabled(review, list, name) && !hiddenByUs(review, list).includes(name)) {
      return { reason: "it is disabled in the host", inactive: true };
    }
    const shadows = original.shadowsProjectServer || edit.get([host.key, copyName]) !== undefined;
    if (taken || shadows || (!copy && isDisabled(review, list, copyName))) {
      return { reason: `another server has the name ${copyName}, which its copy needs` };
    }
  }
  const [servers, disabled] = [edit.get(list.path) ?? {}, (list.disabled && edit.get(list.disabled)) ?? []];
  if (!isObject(entry) || !isObject(servers) || !isList(disabled)) {
    return { reason: "its settings have an unknown form" };
  }
  if (auditsItself(review, original)) return { reason: "it starts the proxy itself" };
  const asked = goal.mode === "on" && selects(goal.selection, name, copyName);
  const wrapper = wrapperFor(review, copyName, copy && !asked ? copy.fallback : goal.fallback);
  const launcher = copy && goal.mode === "status" ? copy.launcher : wrapper.launcher;
  return wrapEntry(machine, host, entry, { ...wrapper, launcher, origin }, goal.signIns);
}

function reviewOriginal(review: FileReview, list: ServerList, original: Original): void {
  const { machine, host, goal, edit, rules } = review;
  const { name, copyName, origin, project } = original;
  const path = [...list.path, copyName];
  const currentCopy = (): ParsedWrapper | undefined =>
    [copyIn(review, list, copyName)].find((each) => each?.origin === origin);
  const copy = currentCopy();
  const wanted = wantedCopy(review, list, original, copy);
  const selected = selects(goal.selection, name, copyName);
  const before = edit.get(path);
  if (goal.mode !== "status" && "entry" in wanted) {
    if (copy || hiddenByUs(review, list).includes(origin) || (selected && (origin === PROJECT || goal.plugins))) {
      const shown = origin !== PROJECT && !isDisabled(review, list, origin);
      edit.put(path, wanted.entry);
      setHidden(review, list, origin, true);
      if (shown || !same(before, wanted.entry)) {
        const [action, notes] = copy ? ["updated" as const] : ["copied" as const, original.notes];
        review.changes.push({ action, name: copyName, project, before, after: wanted.entry, notes });
      }
    }
  } else if (goal.mode !== "status" && "reason" in wanted) {
    if (copy) removeCopy(review, list, copyName, origin, [wanted.reason]);
    else if (hiddenByUs(review, list).includes(origin)) enableOriginal(review, list, origin);
  }

  const copyIsActive = currentCopy() !== undefined && (origin === PROJECT || isDisabled(review, list, origin));
  const server = copyIsActive ? { ...original, entry: edit.get(path) ?? null } : original;
  const disabled = rules.disabled?.({ ...original, name: copyIsActive ? copyName : name }) &&
    (copyIsActive || origin === PROJECT);
  const obstacle = "reason" in wanted && !copyIsActive
    ? wanted
    : origin === PROJECT
    ? NOT_YET
    : { reason: 'it is a plugin\'s; run "on --plugins"', remedies: ["--plugins" as const] };
  const trustsEntry = copyIsActive || auditsItself(review, original);
  const classified = findingOf(machine, host, trustsEntry ? server : { ...server, entry: null }, obstacle, disabled);
  const finding = { ...classified, alias: copyName };
  const stale = copyIsActive && !("entry" in wanted && same(wanted.entry, server.entry));
  review.findings.push(stale ? { ...finding, reason: finding.reason ?? 'its copy is stale; run "sync"' } : finding);
}

function enableOriginal(review: FileReview, list: ServerList, origin: string): void {
  const disabled = isDisabled(review, list, origin);
  setHidden(review, list, origin, false);
  if (!disabled) return;
  review.changes.push({ action: "restored", name: origin, project: list.project, before: undefined, after: undefined });
}

/** Creates, updates and removes the wrapped copies in one map of servers. For `off`, `originals` is empty. */
export function reviewCopies(review: FileReview, list: ServerList, originals: readonly Original[]): void {
  const { machine, host, goal, edit, file } = review;
  const leaves = (...names: string[]): boolean => goal.mode !== "off" || selects(goal.selection, ...names);
  const kept = new Set(originals.map(({ origin }) => origin));
  for (const [name, entry] of membersOf(edit.get(list.path))) {
    const origin = copyIn(review, list, name)?.origin;
    if (origin === undefined || originals.some((each) => each.copyName === name && each.origin === origin)) continue;
    if (goal.mode !== "status" && leaves(name, ...(origin === PROJECT ? [] : [origin]))) {
      removeCopy(review, list, name, origin, goal.mode === "off" ? undefined : ["its original is gone"]);
      continue;
    }
    kept.add(origin);
    const copy: Server = { name, file, scope: "local", project: list.project, entry };
    const finding = findingOf(machine, host, copy, NOT_YET);
    const reason = finding.reason ?? 'it is a copy whose original is gone; run "sync"';
    review.findings.push({ ...finding, reason, alias: origin === PROJECT ? undefined : origin });
  }
  for (const origin of goal.mode === "status" ? [] : hiddenByUs(review, list)) {
    if (!kept.has(origin) && leaves(origin)) enableOriginal(review, list, origin);
  }
  for (const original of originals) reviewOriginal(review, list, original);
}
