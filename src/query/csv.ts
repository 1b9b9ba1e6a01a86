import { printable } from "../std/text.ts";
import { CONTEXT_KEYS } from "./evidence.ts";
import type { CallRecord } from "./record.ts";

type Cell = string | number | boolean | null | undefined | readonly string[];

const PLAIN_COLUMNS = [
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
] as const;

/** Programs read columns by their places, so a new one goes at the end. */
const POLICY_COLUMNS = [
  ...CONTEXT_KEYS,
  "via",
  "rule",
  "ruleFile",
  "severity",
  "observed",
  "grant",
  "argumentSecrets",
  "resultSecrets",
  "resultBytes",
  "redacted",
  "withheld",
  "invisible",
] as const;

type Column = typeof PLAIN_COLUMNS[number] | typeof POLICY_COLUMNS[number];

/** Logs that are written with no policy file keep their columns, for programs that load a fixed number of them. */
export function csvColumns(underPolicy: boolean): readonly Column[] {
  return [...PLAIN_COLUMNS, ...underPolicy ? POLICY_COLUMNS : []];
}

/**
 * Where a spreadsheet may see a formula begin: at a cell's start, and after a semicolon, at which it cuts cells in many
 * locales whatever our quotes say. Some also take the full-width signs.
 */
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

export function csvLine(record: CallRecord, columns: readonly Column[]): string {
  const observed = record.observed?.map(({ rule, then }) => `${rule ?? ""}:${then}`);
  const cells = { ...record, ...record.context, observed };
  return `${columns.map((name) => cell(cells[name])).join(",")}\r\n`;
}

function cell(value: Cell): string {
  if (value === null || value === undefined || typeof value === "number" || typeof value === "boolean") {
    return String(value ?? "");
  }
  const text = printable(typeof value === "string" ? value : value.join(" ")).replace(FORMULA, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
