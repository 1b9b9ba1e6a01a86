/** The Warlog 1.0 action catalog, by family. */
const CATALOG = {
  device: [
    "host.isolate",
    "host.unisolate",
    "host.restart",
    "host.collect_artifacts",
    "host.stop",
    "host.start",
    "host.delete",
    "process.kill",
    "process.suspend",
    "file.quarantine",
    "file.delete",
    "hash.block",
  ],
  identity: [
    "user.disable",
    "user.force_logout",
    "user.reset_mfa",
    "user.revoke_tokens",
    "user.reset_password",
    "user.expire_password",
    "user.unlock",
    "user.group_remove",
    "user.delete",
  ],
  email: ["email.quarantine", "email.recall", "email.release", "email.block_sender", "email.unblock_sender"],
  network: [
    "ip.block",
    "ip.unblock",
    "domain.block",
    "domain.unblock",
    "url.block",
    "url.unblock",
    "hash.unblock",
    "session.terminate",
    "cert.revoke",
  ],
  iam: [
    "iam.role_detach",
    "iam.role_attach",
    "iam.credentials_disable",
    "iam.credentials_enable",
    "iam.credentials_rotate",
  ],
  key: ["key.disable", "key.enable", "key.rotate", "key.schedule_deletion"],
  storage: ["bucket.lockdown", "bucket.unlock"],
  workflow: ["alert.acknowledge", "case.update_status", "playbook.trigger"],
} as const;

/** An action's family. Every id that starts with `x.` is in the family `extension`. */
export type Family = keyof typeof CATALOG | "extension";

const FAMILIES: ReadonlyMap<string, Family> = new Map(
  Object.entries(CATALOG).flatMap(([family, ids]) => ids.map((id) => [id, family as Family] as const)),
);

const SUBJECT_KINDS: Readonly<Record<Family, string>> = {
  device: "endpoint",
  identity: "identity",
  iam: "identity",
  network: "network",
  email: "mail",
  key: "pki",
  storage: "platform",
  workflow: "platform",
  extension: "platform",
};

export const ACTION_IDS: readonly string[] = [...FAMILIES.keys()];
export const EXTENSION_ID = /^x(\.[A-Za-z0-9_-]+)+$/;

/** The action id in the rows of a tool that the mapping does not name. */
export const UNMAPPED_ACTION_ID = "x.mcp.tool_call";

export function familyOf(actionId: string): Family {
  return FAMILIES.get(actionId) ?? "extension";
}

/** Whether the subjects of this family are people, who must not appear in clear. */
export function isPersonal(family: Family): boolean {
  return family === "identity" || family === "email" || family === "iam";
}

export function subjectKind(family: Family): string {
  return SUBJECT_KINDS[family];
}
