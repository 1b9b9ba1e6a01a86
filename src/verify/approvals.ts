import { checkDecision } from "../approval/check_decision.ts";
import { textMember } from "../std/json.ts";
import { signedValues } from "../log/signed_values.ts";
import { ProofError } from "../checkpoint/checkpoint.ts";
import type { Entry } from "../log/line.ts";
import { type Policy, signersFor } from "../policy/policy.ts";
import type { ApprovalCheck, ApprovalsReport } from "./report.ts";

/** Holds each person's row against the approvers of the mapping under which it was written. */
export class MappingCheck implements ApprovalCheck {
  readonly #policies: readonly Policy[];
  #checked = 0;
  #underOtherMapping = 0;

  constructor(policies: readonly Policy[]) {
    this.#policies = policies;
  }

  get report(): ApprovalsReport {
    return { checked: this.#checked, underOtherMapping: this.#underOtherMapping };
  }

  check(entry: Entry, line: number | null): Promise<void> | undefined {
    return textMember(entry.row.actor, "kind") === "human" ? this.#checkPerson(entry, line) : undefined;
  }

  async #checkPerson(entry: Entry, line: number | null): Promise<void> {
    const { evidence } = signedValues(entry);
    const policy = this.#policies.find(({ hash }) => hash === textMember(evidence, "mapping"));
    const tool = policy?.tools.get(textMember(evidence, "tool") ?? "");
    // The level that another version of the mapping asked for is unknown.
    const signers = policy
      ? signersFor(policy, (tool?.approval ?? tool?.rules?.ask)?.level ?? "none")
      : this.#policies.flatMap((other) => signersFor(other, "none"));
    const cause = await checkDecision(entry.row, evidence, signers);
    if (cause !== undefined) {
      const version = policy ? "" : " (the row was written under another mapping: pass that one as --mapping too)";
      throw new ProofError("bad_approval", `an approver's decision does not hold: ${cause}${version}`, line);
    }
    this.#checked++;
    if (!policy) this.#underOtherMapping++;
  }
}
