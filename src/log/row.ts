import type { Hashing } from "../bytes/hashing.ts";
import { canonicalJson, type JsonObject } from "../bytes/json.ts";
import type { Author, Event, Failure, Subject } from "./event.ts";

/** Starts the `artifactId` of a row whose `contentHash` is the hash of its line's evidence. */
export const EVIDENCE_PREFIX = "mcp-evidence-";
export const PLAIN_VERSION = "1.0";
export const EXTENDED_VERSION = "1.0+x";

/** A row and its evidence, each as canonical JSON. */
export interface UnsignedRow {
  readonly row: string;
  readonly evidence: string;
}

const text: (value: string | null) => string = JSON.stringify;

/**
 * Makes the rows of one proxy. This is on every call's way twice, so the keys are written out in sorted order and
 * the constant parts are serialised once. A test holds the result equal to `canonicalJson`.
 */
export function rowMaker(author: Author, hashing: Hashing): (event: Event) => Promise<UnsignedRow> {
  const agent = canonicalJson(agentActor(author));
  const connector = canonicalJson({ id: author.connector.id, version: author.connector.version });
  const { id = "", contentHash = "" } = author.alert ?? {};
  const trigger = canonicalJson({ kind: author.alert ? "alert" : "manual", sourceId: id, contentHash });
  const ending = `"tenantId":${text(author.tenantId)},"triggerSignalRef":${trigger}}`;

  return async ({ auditId, time, execution, step }) => {
    const evidence = canonicalJson(step.evidence ? { ...execution.evidence, ...step.evidence } : execution.evidence);
    const hash = await hashing.sha256(evidence);
    const { human, durationMs = 0 } = step;
    const actor = human === undefined ? agent : canonicalJson({ kind: "human", id: human });
    const artifact = human === undefined ? "next_step_proposal" : "approval_decision";
    const completedAt = new Date(time).toISOString();
    const startedAt = durationMs === 0 ? completedAt : new Date(time - durationMs).toISOString();
    const version = execution.actionId.startsWith("x.") ? EXTENDED_VERSION : PLAIN_VERSION;
    const row = `{"actionId":${text(execution.actionId)},"actor":${actor},"auditId":"${auditId}",` +
      `"completedAt":"${completedAt}","complianceScope":${JSON.stringify(execution.complianceScope)},` +
      `"connector":${connector},"decisionRef":{"artifactId":"${EVIDENCE_PREFIX}${hash.slice(0, 16)}",` +
      `"artifactType":"${artifact}","contentHash":"${hash}"},"durationMs":${durationMs},` +
      `"error":${step.error ? errorJson(step.error) : "null"},"executionId":"${execution.executionId}",` +
      `"idempotencyKey":"${execution.idempotencyKey}","outcome":"${step.outcome}","phase":"${step.phase}",` +
      `"priorAuditId":${text(step.priorAuditId ?? null)},"specVersion":"${version}","startedAt":"${startedAt}",` +
      `"subject":${subjectJson(execution.subject)},${ending}`;
    return { row, evidence };
  };
}

function agentActor({ actorId, agent }: Author): JsonObject {
  return {
    kind: "automation",
    id: actorId,
    agent: {
      model: agent.model,
      modelVersion: agent.modelVersion,
      systemPromptHash: agent.systemPromptHash,
      agentRunId: agent.runId,
      toolsManifestHash: agent.toolsManifestHash ?? null,
      reasoningArtifactRef: null,
      retrievalContextRef: null,
      compositionKind: null,
      subAgents: [],
    },
  };
}

function subjectJson(subject: Subject): string {
  return `{"kind":"${subject.kind}","selectorKeyId":${text(subject.selectorKeyId)},` +
    `"selectorRepresentation":"${subject.selectorRepresentation}","selectorType":"${subject.selectorType}",` +
    `"selectorValue":${text(subject.selectorValue)}}`;
}

function errorJson({ category, message, retryable, vendorCode }: Failure): string {
  const vendor = { vendorCode: vendorCode ?? null, vendorMessage: null };
  return canonicalJson({ specVersion: PLAIN_VERSION, category, message, retryable, ...vendor });
}
