import type { Json, JsonObject } from "../std/json.ts";
import type { ArgumentPath } from "./argument_path.ts";
import type { Family } from "./actions.ts";

export const LEVELS = ["none", "analyst", "senior", "manager"] as const;
export type Level = (typeof LEVELS)[number];

export interface Approval {
  readonly state: "approved" | "denied" | "pending";
  readonly level: Level;
  readonly rationale: string | undefined;
  readonly quorum: number;
  readonly waitMs: number;
  readonly expiresMs: number;
}

interface Approver {
  readonly id: string;
  readonly level: Level;
  /** The SSH public key, in base64. */
  readonly key: string;
}

export function meetsLevel(level: Level, lowest: Level): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(lowest);
}

/** Every approver's key. `mayApprove` is true if the key's level is `lowest` or higher. */
export function signersFor(policy: Policy, lowest: Level): { id: string; key: string; mayApprove: boolean }[] {
  return policy.approvers.map(({ id, key, level }) => ({ id, key, mayApprove: meetsLevel(level, lowest) }));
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

export interface Rules {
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

/** A mapping file, read once and never changed. */
export interface Policy {
  /** The SHA-256 of the file's bytes. */
  readonly hash: string;
  readonly tenantId: string;
  readonly connector: { readonly id: string; readonly version: string };
  readonly selectorKeyId: string;
  readonly tools: ReadonlyMap<string, ToolPolicy>;
  readonly passthrough: ReadonlySet<string>;
  readonly unmapped: "forward" | "record" | "refuse";
  readonly extensions: boolean;
  readonly recordResults: boolean;
  /** If this list is empty, nobody can sign an approval for a pending call. */
  readonly approvers: readonly Approver[];
  readonly prefetch: { readonly tools: ReadonlySet<string>; readonly ttlMs: number } | undefined;
}
