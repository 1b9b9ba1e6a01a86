import type { JsonObject } from "../std/json.ts";
import { withNormalPaths } from "./normal_paths.ts";
import { PathLimitError, pathsIn } from "./paths/candidates.ts";
import type { FileRule, Policy, PolicyFile } from "./policy.ts";
import type { ToolCall } from "./ruling.ts";
import { causeOf } from "../std/text.ts";

/** A rule that holds for a call, or that failed on it. `failure` may quote the arguments. */
export interface RuleMatch {
  readonly rule: FileRule;
  readonly failure?: string;
  /** Whether the failure is a limit on the work for one call. It then quotes nothing, and the agent may hear it. */
  readonly pastLimit?: boolean;
}

/** One way to read a call. */
interface Reading {
  /** `SERVER/TOOL`, for the tool and for its alias. */
  readonly names: readonly string[];
  readonly args: JsonObject;
}

/** 0 for allow, 1 for ask, and 2 for deny. A rule that fails denies. */
export function strictnessOfMatch(match: RuleMatch | undefined): number {
  if (match?.failure !== undefined) return 2;
  return ["allow", "ask", "deny"].indexOf(match?.rule.then ?? "allow");
}

/** Holds one call against policy files. What several rules need, such as the call's paths, is worked out once. */
export class RuleMatcher {
  readonly #policy: Policy;
  readonly #call: ToolCall;
  readonly #readings: readonly Reading[];
  #normalReadings: readonly Reading[] | undefined;
  #paths: readonly string[] | undefined;
  /** Whether a condition has looked at the arguments. Only a condition can tell a path from its normal form. */
  #evaluated = false;

  constructor(policy: Policy, call: ToolCall) {
    this.#policy = policy;
    this.#call = call;
    const name = `${policy.server}/${call.tool}`;
    this.#readings = call.aliases?.length
      ? call.aliases.map(({ tool, args }) => ({
        names: [name, `${policy.server}/${tool}`],
        args: { ...call.args, ...args },
      }))
      : [{ names: [name], args: call.args }];
  }

  /** The file's first rule that holds or fails. If the call can be read in several ways, the strictest of those rules. */
  match({ rules }: PolicyFile): RuleMatch | undefined {
    const strictest = (found: RuleMatch | undefined, reading: Reading): RuleMatch | undefined => {
      if (strictnessOfMatch(found) === 2) return found;
      const match = this.#firstMatch(rules, reading);
      return !found || strictnessOfMatch(match) > strictnessOfMatch(found) ? match : found;
    };
    const asWritten = this.#readings.reduce(strictest, undefined);
    if (!this.#evaluated) return asWritten;
    this.#normalReadings ??= this.#readings.flatMap(({ names, args }) =>
      withNormalPaths(args).map((args) => ({ names, args }))
    );
    return this.#normalReadings.reduce(strictest, asWritten);
  }

  #firstMatch(rules: readonly FileRule[], { names, args }: Reading): RuleMatch | undefined {
    for (const rule of rules) {
      if (rule.tools && !names.some(rule.tools)) continue;
      try {
        if (rule.paths && !this.#pathsOfCall().some(rule.paths)) continue;
      } catch (error) {
        return { rule, failure: causeOf(error), pastLimit: error instanceof PathLimitError };
      }
      if (!rule.when) return { rule };
      this.#evaluated = true;
      const match = rule.when({ args, server: this.#policy.server, tool: this.#call.tool });
      if (match) return { rule, failure: match.failure };
    }
    return undefined;
  }

  #pathsOfCall(): readonly string[] {
    if (this.#paths) return this.#paths;
    const { args, aliases, contentKeys = [] } = this.#call;
    const all = aliases?.length
      ? {
        args: Object.fromEntries(Object.entries(args).filter(([key]) => !contentKeys.includes(key))),
        aliases: aliases.map((alias) => alias.args),
      }
      : args;
    return this.#paths = pathsIn(all, this.#policy.paths ?? { userHome: "~", bases: [] });
  }
}
