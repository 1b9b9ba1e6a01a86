import type { Json, JsonObject } from "../std/json.ts";
import type { ArgumentPath } from "./argument_path.ts";
import type { Family } from "./actions.ts";
import type { PathContext } from "./paths/candidates.ts";

export const LEVELS = ["none", "analyst", "senior", "manager"] as const;
export type Level = (typeof LEVELS)[number];

export interface Approval {
  readonly state: "approved" | "denied" | "pending";
  readonly level: Level;
  readonly rationale: string | undefined;
  readonly quorum: number;
  readonly waitMs: number;
  readonly expiresMs: number;
  /** Whether the requester's own signature counts. */
  readonly self: boolean;
  /** The bounds within which approvers may sign leave for more calls. Undefined if they may not. */
  readonly grant?: { readonly calls: number; readonly forMs: number };
  /** The policy file whose rule asks for the approval. Undefined if the mapping does. */
  readonly source?: RuleFile;
}

export interface Approver {
  readonly id: string;
  readonly level: Level;
  /** An SSH public key in base64, or the line that names a passkey. */
  readonly key: string;
}

export function meetsLevel(level: Level, lowest: Level): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(lowest);
}

/**
 * Every key that may decide on a request. `mayApprove` is true if the key's level is `lowest` or higher. On a rule of
 * the administrator's, only the administrator's approvers decide.
 */
export function signersFor(
  policy: Policy,
  lowest: Level,
  source?: RuleFile,
): { id: string; key: string; mayApprove: boolean }[] {
  const approvers = source === "admin"
    ? policy.files.find((file) => file.source === source)?.approvers
    : policy.approvers;
  return (approvers ?? []).map(({ id, key, level }) => ({ id, key, mayApprove: meetsLevel(level, lowest) }));
}

/** How many different people can approve at this level. */
export function peopleAt(approvers: readonly Approver[], lowest: Level): number {
  return new Set(approvers.filter(({ level }) => meetsLevel(level, lowest)).map(({ id }) => id)).size;
}

interface Rule {
  readonly when: string;
  readonly then: "deny" | "ask" | "allow";
  readonly rationale: string | undefined;
}

/** The first rule that holds or fails for a call. `failure` is set if the rule failed, and may quote the arguments. */
export interface Match {
  readonly index: number;
  readonly failure?: string;
}

/** `variables` holds a value for each name that the rules can read, such as `args`. */
export type Matcher = (variables: JsonObject) => Match | undefined;

interface Rules {
  readonly list: readonly Rule[];
  readonly match: Matcher;
  /** The approval that a call needs when a `then: ask` rule holds. */
  readonly ask: Approval;
}

export interface RateLimit {
  readonly calls: number;
  readonly perMs: number;
}

/** One tool's entry in the mapping. */
export interface ToolPolicy {
  readonly actionId: string;
  readonly family: Family;
  readonly subject: ArgumentPath | undefined;
  readonly pseudonymize: boolean;
  readonly complianceScope: readonly string[];
  /** Undefined if the tool's calls need no approval. */
  readonly approval: Approval | undefined;
  readonly rules?: Rules;
  readonly rateLimit?: RateLimit;
  /** The accepted digests of the tool's definition, each starting with `sha256:`. Undefined if the tool is not pinned. */
  readonly pin?: readonly string[];
  readonly record?: readonly ArgumentPath[];
  /** Whether a tool's result reports a failure. Gives undefined if the condition cannot be evaluated on that result. */
  readonly failureWhen?: (result: Json) => boolean | undefined;
}

/** Whose `policy.yml` it is. */
export type RuleFile = "admin" | "home";

export const SEVERITIES = ["low", "medium", "high", "critical"] as const;
export const NOTIFY_EVENTS = ["approval", "denied", "secret", "tool_changed"] as const;
/** From the mildest to the strictest. */
export const SECRET_HANDLINGS = ["off", "flag", "redact", "deny"] as const;
export type SecretHandling = (typeof SECRET_HANDLINGS)[number];

/** One rule of a `policy.yml`. It holds for a call if `tools`, `paths` and `when` all do. */
export interface FileRule {
  readonly name: string;
  readonly file: RuleFile;
  readonly then: "deny" | "ask" | "allow";
  readonly severity?: (typeof SEVERITIES)[number];
  readonly rationale?: string;
  /** Set where the rule stands for the file's `secrets` key. */
  readonly forSecrets?: boolean;
  /** Set for `then: ask`. */
  readonly approval?: Approval;
  /** The three conditions as they were written. */
  readonly written: { readonly tools?: readonly string[]; readonly paths?: readonly string[]; readonly when?: string };
  /** Tests `SERVER/TOOL`. */
  readonly tools?: (name: string) => boolean;
  /** Tests one path that `pathsIn` found. */
  readonly paths?: (path: string) => boolean;
  /** Gives a match if the condition holds or fails. */
  readonly when?: Matcher;
}

export interface ContentSettings {
  readonly recipients: readonly string[];
  readonly keepMs: number;
  readonly maxBytes: number;
  readonly maskSecrets: boolean;
}

export interface NotifySettings {
  readonly command?: readonly string[];
  readonly urlFile?: string;
  readonly on: readonly (typeof NOTIFY_EVENTS)[number][];
  readonly link?: string;
}

export interface LogKeeping {
  readonly rotateAt?: number;
  readonly compress: boolean;
}

/** What a `policy.yml` says besides its rules. Paths are absolute. */
export interface Settings {
  readonly actor?: string;
  readonly storeUrlFile?: string;
  readonly content?: ContentSettings;
  readonly log?: LogKeeping;
  readonly notify: readonly NotifySettings[];
}

/** One version of a `policy.yml`. */
export interface PolicyFile {
  readonly source: RuleFile;
  readonly path: string;
  readonly bytes: Uint8Array;
  /** The SHA-256 of `bytes`. */
  readonly hash: string;
  readonly mode: "enforce" | "observe";
  readonly rules: readonly FileRule[];
  readonly approvers: readonly Approver[];
  readonly secrets: { readonly arguments: SecretHandling; readonly results: SecretHandling };
  readonly settings: Settings;
}

/** All that governs one server's calls: a mapping, and any policy files. It never changes; a newer one replaces it. */
export interface Policy {
  /** The administrator's comes first. Where there is none of either, the mapping alone governs. */
  readonly files: readonly PolicyFile[];
  /** The name by which the files' rules know the server. */
  readonly server: string;
  /** Where the server would look for the paths in a call. */
  readonly paths?: PathContext;
  /** Set for a home's mapping, whose edits take effect at once and leave open approvals alone. */
  readonly editable?: boolean;
  /** The mapping file's bytes, and their SHA-256. */
  readonly bytes: Uint8Array;
  readonly hash: string;
  readonly tenantId: string;
  readonly connector: { readonly id: string; readonly version: string };
  readonly selectorKeyId: string;
  readonly tools: ReadonlyMap<string, ToolPolicy>;
  readonly passthrough: ReadonlySet<string>;
  readonly unmapped: "forward" | "record" | "refuse";
  readonly extensions: boolean;
  readonly recordResults: boolean;
  /** Those of the files, then the mapping's. If this list is empty, nobody can sign an approval for a pending call. */
  readonly approvers: readonly Approver[];
  readonly prefetch: { readonly tools: ReadonlySet<string>; readonly ttlMs: number } | undefined;
}

/** Equal for two approvals if a decision on one holds for the other. */
export function termsOf(
  { source, level, quorum, self }: Pick<Approval, "source" | "level" | "quorum" | "self">,
): string {
  return `${source === "admin" ? "admin" : "user"} ${level} ${quorum} ${self}`;
}
