import type { JsonObject } from "../std/json.ts";
import { NAME, VERSION } from "../version.ts";
import type { Outcome } from "./call.ts";
import type { CallRecord } from "./record.ts";

const OCSF_VERSION = "1.5.0";
const API_ACTIVITY = 6003;
/** The class knows create, read, update and delete. A tool's name does not say which it is, and nothing is guessed. */
const OTHER = 99;

const STATUS: Readonly<Record<Outcome, readonly [number, string]>> = {
  success: [1, "Success"],
  failure: [2, "Failure"],
  denied: [2, "Failure"],
  pending: [OTHER, "Pending"],
  approved: [OTHER, "Approved"],
  expired: [OTHER, "Expired"],
  unknown: [0, "Unknown"],
};

/** A call as an OCSF API Activity event. */
export function toOcsf(call: CallRecord): JsonObject {
  const { action, decision, outcome, verified } = call;
  const operation = call.tool ?? action;
  const activity = decision === "prefetch" ? "Prefetch" : "Tool Call";
  const [statusId, status] = STATUS[outcome];
  const troubled = outcome === "denied" || outcome === "failure";
  const [severityId, severity] = verified === false ? [4, "High"] : troubled ? [2, "Low"] : [1, "Informational"];
  return {
    category_uid: 6,
    category_name: "Application Activity",
    class_uid: API_ACTIVITY,
    class_name: "API Activity",
    activity_id: OTHER,
    activity_name: activity,
    type_uid: API_ACTIVITY * 100 + OTHER,
    type_name: "API Activity: Other",
    time: Date.parse(call.time),
    duration: call.durationMs ?? undefined,
    severity_id: severityId,
    severity,
    status_id: statusId,
    status,
    status_code: outcome,
    status_detail: call.status ?? undefined,
    message: `${operation} on ${call.server}: ${outcome}`,
    metadata: {
      version: OCSF_VERSION,
      product: { name: NAME, vendor_name: NAME, version: VERSION },
      uid: call.executionId,
      correlation_uid: call.requestId,
      tenant_uid: call.tenant,
      log_name: call.log,
    },
    actor: { user: { uid: call.actor } },
    api: { operation, service: { name: call.server }, request: { uid: call.executionId } },
    src_endpoint: { svc_name: call.client ?? call.actor },
    dst_endpoint: { svc_name: call.server },
    resources: call.subject === "" ? undefined : [{ uid: call.subject }],
    unmapped: {
      action,
      decision,
      decided_by: call.decidedBy,
      late_decision: call.lateDecision && { ...call.lateDecision },
      pseudonymized: call.pseudonymized,
      prefetch: call.prefetch ?? undefined,
      saved_ms: call.savedMs ?? undefined,
      audit_ids: call.auditIds,
      verified: verified ?? undefined,
    },
  };
}
