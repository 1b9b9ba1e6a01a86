import { printable } from "../std/text.ts";
import type { CallRecord } from "./record.ts";

type Column = Exclude<keyof CallRecord, "v" | "lateDecision">;

const COLUMNS: readonly Column[] = [
  "time",
  "server",
  "tool",
  "action",
  "subject",
  "pseudonymized",
  "decision",
  "decidedBy",
  "result",
  "outcome",
  "status",
  "durationMs",
  "prefetch",
  "savedMs",
  "actor",
  "client",
  "tenant",
  "executionId",
  "requestId",
  "auditIds",
  "verified",
  "log",
];

export const CSV_HEADER = `${COLUMNS.join(",")}\r\n`;

/**
 * Where a spreadsheet may see a formula begin: at a cell's start, and after a semicolon, at which it cuts cells in many
 * locales whatever our quotes say. Some also take the full-width signs.
 */
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

export function csvLine(record: CallRecord): string {
  return `${COLUMNS.map((name) => cell(record[name])).join(",")}\r\n`;
}

function cell(value: CallRecord[Column]): string {
  if (value === null || typeof value === "number" || typeof value === "boolean") return String(value ?? "");
  const text = printable(typeof value === "string" ? value : value.join(" ")).replace(FORMULA, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
