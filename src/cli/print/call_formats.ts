import process from "node:process";
import { printable } from "../../std/text.ts";
import type { Call } from "../../query/call.ts";
import { csvColumns, csvLine } from "../../query/csv.ts";
import { toOcsf } from "../../query/ocsf.ts";
import { toRecord } from "../../query/record.ts";
import { CallTable } from "./call_table.ts";
import { variable } from "../../os/env.ts";

/** Gives the text for the next calls, with whatever must come before the first. */
type Format = (calls: readonly Call[]) => string;

export function makeFormat(name: string, namesLog: boolean, underPolicy: boolean): Format {
  if (name === "jsonl") return jsonLines(toRecord);
  if (name === "ocsf") return jsonLines((call) => toOcsf(toRecord(call)));
  if (name === "csv") {
    const columns = csvColumns(underPolicy), header = [`${columns.join(",")}\r\n`];
    return (calls) => [...header.splice(0), ...calls.map((call) => csvLine(toRecord(call), columns))].join("");
  }
  const terminal = process.stdout.isTTY === true;
  const colour = terminal && variable("NO_COLOR") === undefined && variable("TERM") !== "dumb";
  const table = new CallTable({ colour, cut: terminal, namesLog });
  return (calls) => table.lines(calls);
}

/** The escapes of `printable` are JSON's own, so the values stay exact. */
function jsonLines(shape: (call: Call) => object): Format {
  return (calls) => calls.map((call) => `${printable(JSON.stringify(shape(call)))}\n`).join("");
}
