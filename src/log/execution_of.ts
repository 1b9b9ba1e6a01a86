import { isList, type Json, type JsonObject, textMember } from "../std/json.ts";
import type { Execution } from "./event.ts";

/** The execution that a stored row belongs to, so that another process can add rows to it. */
export function executionOf(row: JsonObject, evidence: JsonObject): Execution {
  const text = (holder: Json | undefined, key: string): string => textMember(holder, key) ?? "";
  const { subject, complianceScope } = row;
  return {
    executionId: text(row, "executionId"),
    idempotencyKey: text(row, "idempotencyKey"),
    actionId: text(row, "actionId"),
    subject: {
      kind: text(subject, "kind"),
      selectorType: text(subject, "selectorType"),
      selectorValue: text(subject, "selectorValue"),
      selectorRepresentation: text(subject, "selectorRepresentation") === "raw" ? "raw" : "sha256_salted",
      selectorKeyId: textMember(subject, "selectorKeyId") ?? null,
    },
    complianceScope: isList(complianceScope) ? complianceScope.map(String) : [],
    evidence,
  };
}
