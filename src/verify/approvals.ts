import { checkDecision } from "../approval/check_decision.ts";
import { ProofError } from "../checkpoint/checkpoint.ts";
import type { Entry } from "../log/line.ts";
import { signedValues } from "../log/signed_values.ts";
import { approvalNamed, combine } from "../policy/combine.ts";
import { type Approver, type Policy, type PolicyFile, type RuleFile, signersFor } from "../policy/policy.ts";
import { type Json, member, textMember } from "../std/json.ts";
import type { ApprovalCheck, ApprovalsReport } from "./report.ts";

/** The mappings and policy files of one log, by the hashes that its rows name. */
export interface PolicyVersions {
  /** Those of the files that the verifier was given. */
  readonly approvers: readonly Approver[];
  /** Whether a version that was kept beside the log vouches for its approvers. Otherwise it gives only the terms. */
  readonly trustsKept: boolean;
  mapping(hash: string, files: readonly PolicyFile[]): Promise<Policy | undefined>;
  file(hash: string, source: RuleFile): Promise<PolicyFile | undefined>;
}

/** Holds each person's row against the approvers of the policy under which it was written. */
export class ApproverCheck implements ApprovalCheck {
  readonly #versions: PolicyVersions;
  #checked = 0;
  #underOtherMapping = 0;

  constructor(versions: PolicyVersions) {
    this.#versions = versions;
  }

  get report(): ApprovalsReport {
    return { checked: this.#checked, underOtherMapping: this.#underOtherMapping };
  }

  check(entry: Entry, line: number | null): Promise<void> | undefined {
    return textMember(entry.row.actor, "kind") === "human" ? this.#checkPerson(entry, line) : undefined;
  }

  async #checkPerson(entry: Entry, line: number | null): Promise<void> {
    const { approvers, trustsKept } = this.#versions;
    const { evidence } = signedValues(entry);
    const policy = await this.#policyOf(evidence);
    const [rule, ruleFile] = [member(evidence, "rule"), member(evidence, "ruleFile")];
    const approval = policy && approvalNamed(policy, { tool: textMember(evidence, "tool") ?? "", rule, ruleFile });
    const inForce = policy && signersFor(policy, approval?.level ?? "none", approval?.source)
      .filter(({ id, key }) => trustsKept || approvers.some((given) => given.id === id && given.key === key));
    // The level that an unknown version asked for is unknown.
    const signers = inForce ?? approvers.map(({ id, key }) => ({ id, key, mayApprove: true }));
    const cause = await checkDecision(entry.row, evidence, signers);
    if (cause !== undefined) {
      const version = policy ? "" : " (the row was written under another mapping: pass that one as --mapping too)";
      throw new ProofError("bad_approval", `an approver's decision does not hold: ${cause}${version}`, line);
    }
    this.#checked++;
    if (!policy) this.#underOtherMapping++;
  }

  /** Undefined unless every file that the evidence names is at hand. */
  async #policyOf(evidence: Json): Promise<Policy | undefined> {
    const files: PolicyFile[] = [];
    for (const source of ["admin", "home"] as const) {
      const hash = textMember(member(evidence, "policy"), source);
      const file = hash === undefined ? undefined : await this.#versions.file(hash, source);
      if (file) files.push(file);
      else if (hash !== undefined) return undefined;
    }
    const mapping = await this.#versions.mapping(textMember(evidence, "mapping") ?? "", files);
    return mapping && combine(mapping, files);
  }
}
