import { textMember } from "../../std/json.ts";
import { printable } from "../../std/text.ts";
import type { Content } from "../../content/reader.ts";
import { type Call, type Outcome, outcomeOf } from "../../query/call.ts";
import { type CallContent, CONTENT_STATES } from "../../query/content.ts";
import { summarizeEvent } from "../../query/events.ts";
import {
  deciders,
  findings,
  localTime,
  localZone,
  remark,
  shortId,
  shortSubject,
  spanOfTime,
} from "../../query/format.ts";
import { touched } from "../../query/touched.ts";
import type { CallContents } from "../call_contents.ts";
import type { Format } from "./call_formats.ts";
import { BOLD, CYAN, DIM, GREEN, MAGENTA, paint, RED, Table, type TableColumn, YELLOW } from "./columns.ts";

export const OUTCOME_COLOURS: Readonly<Record<Outcome, number>> = {
  success: GREEN,
  failure: RED,
  denied: MAGENTA,
  pending: YELLOW,
  approved: CYAN,
  expired: DIM,
  unknown: YELLOW,
};

function firstColumns(namesLog: boolean): TableColumn<Call>[] {
  return [
    { title: `TIME (${localZone(Date.now())})`, text: (call) => localTime(call.at), colour: () => DIM },
    ...namesLog ? [{ title: "LOG", text: (call: Call) => call.log }] : [],
  ];
}

/** With a key it has a column for what each call touched. `withContent` puts arguments and result under each line. */
export function callTable(namesLog: boolean, contents: CallContents, withContent: boolean): Format {
  const opened = new Map<Call, { readonly touched: string; readonly below: string }>();
  const outcome = (call: Call): number => OUTCOME_COLOURS[outcomeOf(call)];
  const columns: TableColumn<Call>[] = [
    ...firstColumns(namesLog),
    { title: "SERVER", text: (call) => call.server },
    { title: "TOOL", text: (call) => call.tool ?? "", colour: () => BOLD },
    { title: "ACTION", text: (call) => call.action },
    { title: "SUBJECT", text: shortSubject },
    { title: "DECISION", text: (call) => call.decision, colour: (call) => call.result ? undefined : outcome(call) },
    { title: "RESULT", text: (call) => call.result ?? "", colour: (call) => call.result ? outcome(call) : DIM },
    { title: "DURATION", text: ({ durationMs }) => durationMs === null ? "" : spanOfTime(durationMs), right: true },
    { title: "ID", text: (call) => shortId(call.executionId), colour: () => DIM },
  ];
  if (contents.hasKey) {
    columns.push({
      title: "TOUCHED",
      text: (call) => opened.get(call)?.touched ?? "",
      cut: "middle",
    });
  }
  const table = new Table(columns, (call) => {
    const notes = [remark(call), deciders(call), ...findings(call)];
    return notesAfter(call, notes.filter((note) => note !== undefined)) + (opened.get(call)?.below ?? "");
  });
  return async (calls) => {
    opened.clear();
    for (const call of contents.hasKey ? calls : []) {
      const whole = withContent ? await contents.of(call) : undefined;
      const args = whole ? whole.arguments : await contents.read(call, call.sent.content);
      opened.set(call, { touched: touchedCell(args), below: whole ? contentLines(whole) : "" });
    }
    return table.lines(calls);
  };
}

export function eventTable(namesLog: boolean): Format {
  const columns: TableColumn<Call>[] = [
    ...firstColumns(namesLog),
    { title: "EVENT", text: ({ event }) => event?.kind ?? "", colour: () => BOLD },
    { title: "SERVER", text: ({ event }) => textMember(event?.facts, "server") ?? "" },
    { title: "ACTOR", text: ({ actor }) => actor },
    { title: "ID", text: ({ auditIds: [id = ""] }) => shortId(id), colour: () => DIM },
  ];
  const table = new Table(columns, (row) => notesAfter(row, row.event ? [summarizeEvent(row.event)] : []));
  return (rows) => Promise.resolve(table.lines(rows));
}

function notesAfter({ verified }: Call, notes: readonly string[]): string {
  const painted = notes.map((note) => `  ${paint(printable(note), DIM)}`);
  return (verified === false ? `  ${paint("NOT VERIFIED", RED)}` : "") + painted.join("");
}

function touchedCell(args: Content | undefined): string {
  if (args === undefined) return "";
  return args.text === undefined ? `(${args.state === "no_key" ? "sealed" : args.state})` : touched(args.text);
}

function contentLines({ arguments: args, result }: CallContent): string {
  const line = (name: string, content: Content | undefined): string => {
    if (content === undefined) return "";
    const state = content.state === "kept" ? "" : ` (${CONTENT_STATES[content.state]})`;
    return `\n    ${name}${state}${content.text === undefined ? "" : `: ${printable(content.text)}`}`;
  };
  return line("arguments", args) + line("result", result);
}
