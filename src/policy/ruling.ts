import type { JsonObject } from "../std/json.ts";
import type { Approval, FileRule, ToolPolicy } from "./policy.ts";

export interface ToolCall {
  readonly tool: string;
  readonly args: JsonObject;
  /**
   * What a host's built-in tool does, in terms that all hosts share, such as `write` with `path`. A rule may name either
   * the tool or its alias, and sees the arguments of both. A call that writes several files has an alias for each.
   */
  readonly aliases?: readonly { readonly tool: string; readonly args: JsonObject }[];
  /** The arguments that are known to be a file's content or a text to search for, in which `paths` does not look. */
  readonly contentKeys?: readonly string[];
}

/** What a call's log rows need from the policy: the action, the subject and the recorded arguments. */
export interface CallFacts {
  readonly action: ToolPolicy;
  /** The subject in clear. Where `action.pseudonymize` is set, the row holds only its hash. */
  readonly subject: string;
  /** The arguments that the tool's `record` key names, which are logged in clear. */
  readonly recorded?: JsonObject;
  /** The mapping's rule that decided, counted from 1. */
  readonly rule?: number;
  /** The rule of a policy file that decided. */
  readonly fileRule?: FileRule;
  /** The rules of files in observe mode that would have refused the call, or asked for approval. */
  readonly observed?: readonly FileRule[];
  /** The kinds of secret that were found in the arguments. */
  readonly secrets?: readonly string[];
  /** Set if the rule decided on the call's paths in normal form, and not as they were written. */
  readonly normalized?: boolean;
}

export interface RefuseRuling {
  readonly kind: "refuse";
  readonly reason: "unmapped" | "ambiguous" | "unrecordable" | "rule" | "secret";
  readonly message: string;
  /** The policy's own words for the refusal. `message` is then the same. */
  readonly rationale?: string;
  /** The rule of a policy file that refused. */
  readonly fileRule?: FileRule;
  /** The contents of the refusal's log row. Undefined if the refusal gets no row. */
  readonly facts?: CallFacts;
  /** Why a rule failed. The text may quote the arguments, so only the `check` command may show it. */
  readonly failure?: string;
}

export type Ruling =
  /** The call is forwarded with no row. `listed` is true for a `passthrough` tool, and false for an unmapped one. */
  | { readonly kind: "unlogged"; readonly listed: boolean }
  | { readonly kind: "allow"; readonly facts: CallFacts }
  | { readonly kind: "ask"; readonly facts: CallFacts; readonly approval: Approval }
  | RefuseRuling;

/** 0 if the call runs at once, 1 if it waits for a person, and 2 if it is refused. */
export function strictness(ruling: Ruling): number {
  if (ruling.kind !== "ask") return ruling.kind === "refuse" ? 2 : 0;
  return ["approved", "pending", "denied"].indexOf(ruling.approval.state);
}
