import { checkDecision } from "../approval/check_decision.ts";
import { ProofError } from "../checkpoint/checkpoint.ts";
import type { Entry } from "../log/line.ts";
import { signedValues } from "../log/signed_values.ts";
import { approvalNamed, combine } from "../policy/combine.ts";
import { type Approver, type Policy, type PolicyFile, type RuleFile, signersFor } from "../policy/policy.ts";
import { type Json, member, textMember } from "../std/json.ts";
import type { ApprovalCheck, ApprovalsReport } from "./report.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import { type RequestState, toRequestState } from "../approval/request_index.ts";
import { approversIn, type GrantVote, votesInForce } from "../approval/grant.ts";

const MAX_REQUESTS = 20_000;
/** For a grant whose terms are in no file and no row at hand. */
const UNBOUNDED = { calls: Infinity, forMs: Infinity };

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
  /** The requests that the rows so far have opened, with the votes of their grants. */
  readonly #requests = new BoundedMap<string, RequestState & { readonly grants: GrantVote[] }>(MAX_REQUESTS);
  #checked = 0;
  #underOtherMapping = 0;

  constructor(versions: PolicyVersions) {
    this.#versions = versions;
  }

  get report(): ApprovalsReport {
    return { checked: this.#checked, underOtherMapping: this.#underOtherMapping };
  }

  check(entry: Entry, line: number | null): Promise<void> | undefined {
    if (textMember(entry.row.actor, "kind") === "human") return this.#checkPerson(entry, line);
    if (entry.row.phase !== "approval") return undefined;
    const { evidence } = signedValues(entry), approval = member(evidence, "approval");
    if (member(approval, "digest") !== undefined) {
      this.#requests.set(String(entry.row.auditId), { ...toRequestState(entry.row, evidence), grants: [] });
    } else if (entry.row.outcome === "success") this.#checkUse(entry, evidence, line);
    return undefined;
  }

  /** A call that ran under a grant must be within what a quorum signed. Its condition needs the arguments, and is not checked. */
  #checkUse({ row }: Entry, evidence: Json, line: number | null): void {
    const found = this.#requests.get(textMember(member(evidence, "approval"), "grant") ?? "");
    if (!found) return;
    const { terms, requester, revoked, grants, needs } = found;
    const alike = member(evidence, "server") === terms.server && member(evidence, "tool") === terms.tool &&
      member(row.actor, "id") === requester;
    const votes = votesInForce(grants, found.used++, Date.parse(textMember(row, "completedAt") ?? ""));
    if (alike && !revoked && approversIn(votes).length >= needs.quorum) return;
    throw new ProofError("bad_approval", "a call ran under a grant that does not cover it", line);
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
    const found = this.#requests.get(textMember(entry.row, "priorAuditId") ?? "");
    const self = !found || (found.needs.self && approval?.self !== false);
    const grant = approval ? approval.grant : found?.needs.grant ?? UNBOUNDED;
    const vote = await checkDecision(entry.row, evidence, { signers, requester: found?.requester, self, grant });
    if (typeof vote === "string") {
      const version = policy ? "" : " (the row was written under another policy or mapping: pass that file too)";
      throw new ProofError("bad_approval", `an approver's decision does not hold: ${vote}${version}`, line);
    }
    const { decision, approver } = vote;
    if (decision.verdict === "grant") found?.grants.push({ approver, limits: decision.limits });
    else if (found && decision.verdict !== "approve") found.revoked = true;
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
