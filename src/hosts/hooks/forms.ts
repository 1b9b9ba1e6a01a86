// Where each host keeps its tool hooks, how they are written, and which settings keep them from running.
import { canonicalJson, type Json, type JsonObject, member, valueAt } from "../../std/json.ts";
import { claudeFolder, ClaudeSettings, managedPath } from "../claude/settings.ts";
import { codexSystemFile, codexSystemLayers, codexUserFile, projectLayers } from "../codex/files.ts";
import { geminiSystemFile, geminiUserFile } from "../gemini/files.ts";
import type { Machine, Reader } from "../machine.ts";
import { COMMENTED_JSON, STRICT_JSON } from "../syntax/json.ts";
import type { KeyPath, Syntax } from "../syntax/syntax.ts";
import { TOML } from "../syntax/toml.ts";
import { stringsOf } from "../values.ts";

/** Whose file holds the hooks: the user's, or the administrator's, which a project cannot override. */
export type HookScope = "user" | "managed";

/** One of our hooks, with its place in its file. */
export interface InstalledHook {
  readonly event: string;
  readonly group: number;
  readonly index: number;
  readonly hook: JsonObject;
}

interface Installation {
  readonly scope: HookScope;
  readonly file: string;
  readonly hooks: readonly InstalledHook[];
  readonly sha256: (text: string) => string;
}

export interface HookForm {
  /** The host's program, whose presence shows that the host is in use. */
  readonly program: string;
  readonly before: string;
  readonly after: readonly string[];
  /** How many milliseconds the unit of `timeout` has. */
  readonly unitMs: number;
  /** Whether the host can be told to refuse a call if the hook crashes or is late. */
  readonly onFailure: boolean;
  file(machine: Machine, scope: HookScope): { readonly file: string; readonly syntax: Syntax };
  /** The setting of the administrator's file which, when true, keeps users from switching all hooks off. */
  readonly managedSwitch?: KeyPath;
  /** Why the host would not run these hooks in the working folder. */
  blocker(reader: Reader, installed: Installation): string | undefined;
}

const CLAUDE_CODE: HookForm = {
  program: "claude",
  before: "PreToolUse",
  after: ["PostToolUse", "PostToolUseFailure"],
  unitMs: 1000,
  onFailure: true,
  file: (machine, scope) => ({
    file: scope === "user"
      ? machine.resolve(claudeFolder(machine), "settings.json")
      : managedPath(machine, "managed-settings.json"),
    syntax: STRICT_JSON,
  }),
  blocker: (reader, { scope }) => claudeBlocker(reader, scope, [reader.machine.workingFolder]),
};

/** Why Claude Code would not run a hook of this scope in these projects. */
export function claudeBlocker(reader: Reader, scope: HookScope, projects: readonly string[]): string | undefined {
  const settings = new ClaudeSettings(reader, undefined);
  const decisive = (scope === "user" ? settings.files(projects) : settings.managed)
    .findLast(({ value }) => member(value, "disableAllHooks") !== undefined);
  if (member(decisive?.value, "disableAllHooks") === true) return `${decisive?.file} sets disableAllHooks`;
  for (const { file, value } of scope === "user" ? settings.managed : []) {
    const pluginsOnly = member(value, "strictPluginOnlyCustomization");
    if (member(value, "allowManagedHooksOnly") === true) return `${file} sets allowManagedHooksOnly`;
    if (pluginsOnly === true || stringsOf(pluginsOnly).includes("hooks")) return `${file} allows only plugins' hooks`;
  }
  return undefined;
}

const CODEX: HookForm = {
  program: "codex",
  before: "PreToolUse",
  after: ["PostToolUse"],
  unitMs: 1000,
  onFailure: true,
  file: (machine, scope) =>
    scope === "user"
      ? { file: codexUserFile(machine, "hooks.json"), syntax: STRICT_JSON }
      : { file: codexSystemFile(machine, "requirements.toml"), syntax: TOML },
  managedSwitch: ["features", "hooks"],
  blocker(reader, installed) {
    const { machine } = reader;
    const [own, required] = [codexUserFile(machine, "config.toml"), codexSystemFile(machine, "requirements.toml")];
    const config = reader.value(own, TOML);
    const [system = "", managed = ""] = codexSystemLayers(machine);
    const layers = [system, own, ...projectLayers(machine, config, machine.workingFolder), managed, required];
    const off = ["hooks", "codex_hooks"].map((key) => switchedOff(reader, layers, TOML, ["features", key])).find(
      Boolean,
    );
    if (off || installed.scope === "managed") return off;
    if (member(reader.value(required, TOML), "allow_managed_hooks_only") === true) {
      return `${required} sets allow_managed_hooks_only`;
    }
    return installed.hooks.map((hook) => codexDistrust(machine, config, installed, hook)).find(Boolean);
  },
};

/** Codex runs a user's hook only once the user has trusted it. It then saves the hook's hash under its place. */
function codexDistrust(
  machine: Machine,
  config: Json | undefined,
  { file, sha256 }: Installation,
  { event, group, index, hook }: InstalledHook,
): string | undefined {
  const name = event.replace(/(?!^)[A-Z]/g, "_$&").toLowerCase();
  const state = [file, machine.realPath(file)]
    .map((path) => valueAt(config, ["hooks", "state", `${path}:${name}:${group}:${index}`])).find(Boolean);
  if (member(state, "enabled") === false) return `its ${event} hook is disabled; enable it under /hooks in Codex`;
  const hash = sha256(canonicalJson({ event_name: name, hooks: [{ async: false, ...hook }] }));
  return member(state, "trusted_hash") === `sha256:${hash}`
    ? undefined
    : 'Codex skips the hooks until you trust them: start codex, and trust them at "Hooks need review" or under /hooks';
}

const GEMINI: HookForm = {
  program: "gemini",
  before: "BeforeTool",
  after: ["AfterTool"],
  unitMs: 1,
  onFailure: false,
  file: (machine, scope) => ({
    file: scope === "user" ? geminiUserFile(machine) : geminiSystemFile(machine),
    syntax: COMMENTED_JSON,
  }),
  managedSwitch: ["hooksConfig", "enabled"],
  blocker(reader, { hooks }) {
    const { machine } = reader;
    const project = machine.resolve(machine.workingFolder, ".gemini", "settings.json");
    const layers = [geminiUserFile(machine), project, geminiSystemFile(machine)];
    const names = hooks.flatMap(({ hook }) => [hook.name, hook.command]);
    const disabling = layers.find((file) =>
      stringsOf(valueAt(reader.value(file, COMMENTED_JSON), ["hooksConfig", "disabled"])).some((name) =>
        names.includes(name)
      )
    );
    return switchedOff(reader, layers, COMMENTED_JSON, ["hooksConfig", "enabled"]) ??
      (disabling && `${disabling} lists the hook in hooksConfig.disabled`);
  },
};

/** Says so if the last of these files that has the setting sets it to false. */
function switchedOff(reader: Reader, files: readonly string[], syntax: Syntax, path: KeyPath): string | undefined {
  const setting = (file: string): Json | undefined => valueAt(reader.value(file, syntax), path);
  const file = files.findLast((each) => setting(each) !== undefined);
  return file !== undefined && setting(file) === false ? `${file} sets ${path.join(".")} to false` : undefined;
}

/** By the host's id. */
export const HOOK_FORMS: ReadonlyMap<string, HookForm> = new Map([
  ["claude-code", CLAUDE_CODE],
  ["codex", CODEX],
  ["gemini", GEMINI],
]);
