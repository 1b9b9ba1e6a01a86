// How the administrator's policy file, the home's and a mapping add up. `decide.ts` does the same for their rulings.
import { parsePasskeyLine } from "../std/passkey_line.ts";
import {
  type Approval,
  type Approver,
  meetsLevel,
  peopleAt,
  type Policy,
  type PolicyFile,
  SECRET_HANDLINGS,
  type SecretHandling,
  type Settings,
} from "./policy.ts";

/** The policy under which `mapping` and `files` govern one server. `mapping` is as `loadPolicy` gave it. */
export function combine(
  mapping: Policy,
  files: readonly PolicyFile[],
  where: Partial<Pick<Policy, "server" | "paths" | "editable">> = {},
): Policy {
  const approvers = distinctApprovers([...files.flatMap((file) => file.approvers), ...mapping.approvers]);
  return { ...mapping, ...where, server: where.server ?? mapping.server, files, approvers };
}

/** A key belongs to the first approver who is listed with it. */
export function distinctApprovers(approvers: readonly Approver[]): Approver[] {
  const byKey = Map.groupBy(approvers, ({ key }) => parsePasskeyLine(key)?.publicKey ?? key);
  return [...byKey.values()].flatMap((same) => same.slice(0, 1));
}

/** Each setting from the first file that has it, which is the administrator's if that has it. Notifications add up. */
export function machineSettings(files: readonly PolicyFile[]): Settings {
  const first = <K extends keyof Settings>(key: K): Settings[K] | undefined =>
    files.find(({ settings }) => settings[key] !== undefined)?.settings[key];
  return {
    actor: first("actor"),
    storeUrlFile: first("storeUrlFile"),
    content: first("content"),
    log: first("log"),
    notify: files.flatMap(({ settings }) => settings.notify),
  };
}

/** The strictest handling of secrets that any file asks for. A file in observe mode only flags. */
export function secretHandling(files: readonly PolicyFile[], side: "arguments" | "results"): SecretHandling {
  let strictest = 0;
  for (const { mode, secrets } of files) {
    const asked = SECRET_HANDLINGS.indexOf(secrets[side]);
    strictest = Math.max(strictest, mode === "observe" ? Math.min(asked, SECRET_HANDLINGS.indexOf("flag")) : asked);
  }
  return SECRET_HANDLINGS[strictest] ?? "off";
}

/**
 * One approval that meets the terms of two. `first` is from the file that comes first, and gives the rationale and the
 * wait. A user's terms tighten an administrator's only as far as the administrator's approvers can meet them.
 */
export function meetBoth(policy: Policy, first: Approval, second: Approval): Approval {
  const both: Approval = {
    ...first,
    level: meetsLevel(first.level, second.level) ? first.level : second.level,
    quorum: Math.max(first.quorum, second.quorum),
    expiresMs: Math.min(first.expiresMs, second.expiresMs),
    self: first.self && second.self,
    grant: first.grant && second.grant && {
      calls: Math.min(first.grant.calls, second.grant.calls),
      forMs: Math.min(first.grant.forMs, second.grant.forMs),
    },
  };
  const admin = first.source === "admin" ? policy.files[0] : undefined;
  const possible = !admin || peopleAt(admin.approvers, both.level) >= both.quorum;
  return possible ? both : { ...both, level: first.level, quorum: first.quorum };
}

/**
 * The approval that a rule or a tool's entry asks for, by what a row's evidence says. Where several files asked for one
 * call, the terms in force were at least these.
 */
export function approvalNamed(
  { files, tools }: Pick<Policy, "files" | "tools">,
  { tool, rule, ruleFile }: { readonly tool: string; readonly rule?: unknown; readonly ruleFile?: unknown },
): Approval | undefined {
  const named = files.find(({ source }) => source === ruleFile)?.rules.find(({ name }) => name === rule)?.approval;
  return named ?? tools.get(tool)?.approval ?? tools.get(tool)?.rules?.ask;
}
