// The hooks of `on --builtin`, with which a host runs `hook` before and after each tool.
import { type Json, type JsonObject, member, textMember, valueAt } from "../../std/json.ts";
import { shellWord } from "../../std/shell.ts";
import { NAME } from "../../version.ts";
import type { Change, Goal } from "../file_review.ts";
import type { Host } from "../host.ts";
import { isWithin, type Machine, type Reader, UNREADABLE } from "../machine.ts";
import type { PendingEdit } from "../pending_edit.ts";
import { stringsOf } from "../values.ts";
import { isAbsolute } from "../wrapper.ts";
import { HOOK_FORMS, type HookForm, type HookScope, type InstalledHook } from "./forms.ts";
import { findHooks, type IsOurs, putHook } from "./groups.ts";
import { claudeHook } from "./sync_hook.ts";
import type { KeyPath } from "../syntax/syntax.ts";

/** Whether a host's built-in tools are audited. */
export interface BuiltinState {
  /** `off` if our hooks are in none of its files. */
  readonly state: "audited" | "unaudited" | "off";
  readonly reason?: string;
  readonly scope?: HookScope;
  readonly file?: string;
}

/** The host's limit on the hook before a tool, and so on a call's wait for approval. */
const BEFORE_TIMEOUT_MS = 600_000;
const AFTER_TIMEOUT_MS = 60_000;
/** Makes a refusal of a crash, for a host that would otherwise run the tool. A silent refusal would not count. */
const OR_REFUSE = ` || { [ $? = 2 ] || echo '${NAME}: the hook failed, so the call is refused' >&2; exit 2; }`;

/** A project's settings may set variables, and the runtime acts on these two before any of our code runs. */
const WITHOUT_RUNTIME_VARIABLES = ["/usr/bin/env", "-u", "BUN_OPTIONS", "-u", "BUN_BE_BUN"];

/** The words after the program that tell our hook for this scope and home from all others. */
function marks(host: Host, scope: HookScope, home: string): string[] {
  return ["hook", host.id, ...scope === "managed" ? ["--managed"] : ["--home", home]];
}

function commandLine({ system }: Machine, words: readonly string[]): string {
  return words.map((word) => shellWord(word, system === "windows" ? "powershell" : "posix")).join(" ");
}

function recognizer(machine: Machine, words: readonly string[]): IsOurs {
  return (hook) =>
    `${textMember(hook, "command")} ${commandLine(machine, stringsOf(hook.args))} `.includes(
      ` ${commandLine(machine, words)} `,
    );
}

function hookFor(machine: Machine, host: Host, form: HookForm, start: readonly string[], event: string): JsonObject {
  const isBefore = event === form.before;
  const timeoutMs = isBefore ? BEFORE_TIMEOUT_MS : AFTER_TIMEOUT_MS;
  const words = [...start, "--timeout", `${timeoutMs / 1000}s`];
  const line = commandLine(machine, words);
  const command = machine.system === "windows"
    ? `& ${line}; exit $LASTEXITCODE`
    : line + (isBefore && !form.onFailure ? OR_REFUSE : "");
  return {
    ...host.id === "claude-code" ? claudeHook(machine, words) : { type: "command", command },
    timeout: timeoutMs / form.unitMs,
    ...isBefore && form.onFailure && { onFailure: "block" },
  };
}

function installedIn(config: Json | undefined, form: HookForm, isOurs: IsOurs): InstalledHook[] {
  return [form.before, ...form.after].flatMap((event) =>
    findHooks(valueAt(config, ["hooks", event]), isOurs).map((found) => ({ event, ...found }))
  );
}

/** Whether the host is installed for this user, or has been. */
export function isInUse(machine: Machine, host: Host, form: HookForm): boolean {
  const signs = [...host.files(machine), machine.resolve(form.file(machine, "user").file, "..")];
  return signs.some((path) => machine.realPath(path) !== undefined) || machine.findProgram(form.program) !== undefined;
}

/** Adds, corrects or removes our hooks in the file of one scope. `asked` is the scope in which `on` was told to have them. */
export function reviewToolHooks(
  reader: Reader,
  host: Host,
  edit: PendingEdit,
  { launcher, home }: Goal,
  { scope, asked }: { readonly scope: HookScope; readonly asked: HookScope | undefined },
): Change[] {
  const { machine } = reader, form = HOOK_FORMS.get(host.id);
  if (!form) return [];
  const words = marks(host, scope, home), isOurs = recognizer(machine, words);
  // With both, each call would be governed twice. The user's go only once the administrator's are there.
  const replaced = scope === "user" && asked !== undefined &&
    scopeState(reader, host, form, "managed", home).hooks.length > 0;
  const wanted = !replaced &&
    (asked === scope || (asked === "managed" && installedIn(edit.get([]), form, isOurs).length > 0));
  if (wanted && host.id === "gemini" && [...launcher, ...words].some((word) => host.placeholder?.test(word))) {
    throw new Error("the host would see a placeholder in the path of the proxy or its home");
  }
  const prefix = scope === "managed" && machine.system !== "windows" ? WITHOUT_RUNTIME_VARIABLES : [];
  if (wanted && prefix.length > 0 && launcher[0]?.includes("=")) throw new Error(`the path of the proxy holds a "="`);
  const hooks = [form.before, ...form.after].map((event) => {
    const hook = wanted ? hookFor(machine, host, form, [...prefix, ...launcher, ...words], event) : undefined;
    return { hook, action: putHook(edit, event, isOurs, hook) };
  });
  if (scope === "managed" && form.managedSwitch) putSwitch(edit, form.managedSwitch, wanted);
  const action = hooks.find((each) => each.action)?.action;
  if (!action) return [];
  const isPrivate = wanted && scope === "managed" && launcher.some((path) => isWithin(machine.userFolder, path));
  const notes = [
    ...replaced ? ["the administrator's hooks take their place"] : [],
    ...isPrivate ? [`other users' tools are refused unless they can run ${launcher.at(-1)}`] : [],
  ];
  return [{ action, name: "the hooks for built-in tools", before: undefined, after: hooks[0]?.hook, notes }];
}

/** Sets the switch unless the administrator has, and removes it again only if we set it. */
function putSwitch(edit: PendingEdit, path: KeyPath, wanted: boolean): void {
  if (wanted ? edit.get(path) !== undefined : !edit.original(path)) return;
  edit.put(path, wanted || undefined);
  edit.noteOriginal(path, wanted ? { was: {} } : undefined);
}

function scopeState(
  reader: Reader,
  host: Host,
  form: HookForm,
  scope: HookScope,
  home: string,
): { scope: HookScope; file: string; config: Json | undefined; hooks: InstalledHook[] } {
  const { file, syntax } = form.file(reader.machine, scope);
  const config = reader.value(file, syntax);
  return {
    scope,
    file,
    config,
    hooks: installedIn(config, form, recognizer(reader.machine, marks(host, scope, home))),
  };
}

/** The program that a hook starts, if it is written plainly enough to tell. */
function programOf(hook: JsonObject): string | undefined {
  const command = (textMember(hook, "command") ?? "").replace(`${WITHOUT_RUNTIME_VARIABLES.join(" ")} `, "");
  const [, quoted, bare] = /^(?:& )?(?:'([^']*)'|([^\s'"]+)) /.exec(command) ?? [];
  return hook.args ? command : quoted ?? bare;
}

/** Undefined for a host that has no hooks. */
export function builtinState(
  reader: Reader,
  host: Host,
  home: string,
  sha256: (text: string) => string,
): BuiltinState | undefined {
  const form = HOOK_FORMS.get(host.id);
  if (!form) return undefined;
  const scopes = (["managed", "user"] as const).map((scope) => scopeState(reader, host, form, scope, home));
  const found = scopes.find(({ hooks }) => hooks.length > 0);
  if (!found) {
    const broken = scopes.find(({ config }) => config === UNREADABLE);
    return {
      state: "off",
      reason: broken ? `${broken.file} cannot be read` : 'no hooks are installed; run "on --builtin"',
    };
  }
  const { scope, file, config, hooks } = found;
  const seesAll = ({ event, group, hook }: InstalledHook): boolean =>
    ["", "*", ".*"].includes(String(member(valueAt(config, ["hooks", event, group]), "matcher") ?? "")) &&
    hook.async !== true && hook.if === undefined;
  const lacking = [form.before, ...form.after].find((event) =>
    !hooks.some((each) => each.event === event && seesAll(each))
  );
  const gone = hooks.map(({ hook }) => programOf(hook) ?? "").find((path) =>
    isAbsolute(path) && !reader.machine.realPath(path)
  );
  const reason = (lacking && `${file} has no ${lacking} hook of ours that waits for every tool`) ??
    (gone && `the hook cannot start, since ${gone} is gone`) ?? form.blocker(reader, { scope, file, hooks, sha256 });
  if (reason !== undefined) return { state: "unaudited", reason, scope, file };
  const twice = scopes.every((each) => each.hooks.length > 0);
  return {
    state: "audited",
    reason: twice ? 'the user\'s hooks govern each call a second time; run "sync"' : undefined,
    scope,
    file,
  };
}
