import type { ArgumentPath } from "./argument_path.ts";
import type { Family } from "./actions.ts";

export const LEVELS = ["none", "analyst", "senior", "manager"] as const;
export type Level = (typeof LEVELS)[number];

export interface Approval {
  readonly state: "approved" | "denied" | "pending";
  readonly level: Level;
  readonly rationale: string | undefined;
}

/** What the mapping says of one tool. */
export interface ToolPolicy {
  readonly actionId: string;
  readonly family: Family;
  readonly subject: ArgumentPath | undefined;
  readonly pseudonymize: boolean;
  readonly complianceScope: readonly string[];
  /** Undefined where none is required. */
  readonly approval: Approval | undefined;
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
}
