import type { MachineState } from "../../fleet/machine_flags.ts";
import { fullName, type ShippedLog } from "../../fleet/node/shipped_logs.ts";
import { count, printable, shorten } from "../../std/text.ts";

const HEADER = ["MACHINE", "STATE", "LAST SEEN", "VERSION", "POLICY", "AUDITED", "COVERAGE"];

export function describeLog(log: ShippedLog): string[] {
  const { lines, gaps, lastReceivedAt, checkpointRows, checkpointReceivedAt, alarms } = log;
  return [
    fullName(log),
    `  ${count(lines, "line")}${gaps > 0 ? ` and ${count(gaps, "gap")}` : ""}` +
    (lastReceivedAt === null ? "" : `, the last received at ${lastReceivedAt}`),
    checkpointRows === null
      ? "  no checkpoint"
      : `  a checkpoint of ${count(checkpointRows, "row")}, received at ${checkpointReceivedAt}`,
    ...alarms.map(({ cause, receivedAt }) => `  ALARM at ${receivedAt}: ${cause}`),
  ];
}

/** A table of the machines, then the reason for each flag, then a count. */
export function describeMachines(machines: readonly MachineState[]): string[] {
  const rows = [HEADER, ...machines.map((machine) => cellsOf(machine).map(printable))];
  const widths = HEADER.map((_, column) => Math.max(...rows.map((cells) => cells[column]?.length ?? 0)));
  const reasons = machines.flatMap(({ host, flags }) => flags.map(({ kind, detail }) => `${host}: ${kind}: ${detail}`));
  const flagged = machines.filter(({ flags }) => flags.length > 0).length;
  return [
    ...rows.map((cells) => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ").trimEnd()),
    ...reasons.length > 0 ? ["", ...reasons] : [],
    "",
    `${count(machines.length, "machine")}: ${machines.length - flagged} ok, ${flagged} flagged.`,
  ];
}

function cellsOf({ host, flags, lastSeenAt, version, coverage }: MachineState): string[] {
  const servers = coverage?.hosts.flatMap((program) => program.servers);
  return [
    host,
    flags.map(({ kind }) => kind).join(",") || "ok",
    lastSeenAt?.replace(/\.\d+Z$/, "Z") ?? "never",
    shorten(version ?? "-", 24),
    (coverage?.policy.admin ?? coverage?.policy.home ?? "-").slice(0, 12),
    servers ? `${servers.filter(({ audited }) => audited).length} of ${servers.length}` : "-",
    coverage ? coverage.verified ? "signed" : "not verified" : "-",
  ];
}
