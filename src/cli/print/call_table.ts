import { printable, shorten } from "../../std/text.ts";
import { type Call, type Outcome, outcomeOf } from "../../query/call.ts";
import { deciders, localTime, localZone, remark, shortSubject, spanOfTime } from "../../query/format.ts";

interface Column {
  readonly title: string;
  readonly text: (call: Call) => string;
  /** An SGR code. */
  readonly colour?: (call: Call) => number | undefined;
  readonly right?: boolean;
  width: number;
}

const DIM = 2, BOLD = 1, RED = 31, GREEN = 32, YELLOW = 33, MAGENTA = 35, CYAN = 36;
const COLOURS: Readonly<Record<Outcome, number>> = {
  success: GREEN,
  failure: RED,
  denied: MAGENTA,
  pending: YELLOW,
  approved: CYAN,
  expired: DIM,
  unknown: YELLOW,
};
/** One long name pushes its own line out, and no other. */
const WIDEST = 40;
/** Characters that take two cells of a terminal, and those that take none. */
const WIDE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/gu;
const MARKS = /\p{Mn}/gu;

function cells(text: string): number {
  return /^[ -~…]*$/.test(text) ? text.length : [...text.replace(MARKS, "").replace(WIDE, "..")].length;
}

interface TableStyle {
  readonly colour: boolean;
  /** Whether to cut long texts short, as for a terminal. */
  readonly cut: boolean;
  readonly namesLog: boolean;
}

/** Calls as aligned lines. Columns widen as longer texts come, so that nothing has to be held back. */
export class CallTable {
  readonly #style: TableStyle;
  readonly #columns: readonly Column[];
  #begun = false;

  constructor(style: TableStyle) {
    this.#style = style;
    const outcome = (call: Call): number => COLOURS[outcomeOf(call)];
    const columns: Omit<Column, "width">[] = [
      { title: `TIME (${localZone(Date.now())})`, text: (call) => localTime(call.at), colour: () => DIM },
      ...style.namesLog ? [{ title: "LOG", text: (call: Call) => call.log }] : [],
      { title: "SERVER", text: (call) => call.server },
      { title: "TOOL", text: (call) => call.tool ?? "", colour: () => BOLD },
      { title: "ACTION", text: (call) => call.action },
      { title: "SUBJECT", text: shortSubject },
      { title: "DECISION", text: (call) => call.decision, colour: (call) => call.result ? undefined : outcome(call) },
      { title: "RESULT", text: (call) => call.result ?? "", colour: (call) => call.result ? outcome(call) : DIM },
      { title: "DURATION", text: ({ durationMs }) => durationMs === null ? "" : spanOfTime(durationMs), right: true },
    ];
    this.#columns = columns.map((column) => ({ ...column, width: column.title.length }));
  }

  lines(calls: readonly Call[]): string {
    if (calls.length === 0) return "";
    const rows = calls.map((call) => this.#columns.map((column) => this.#measure(column, call)));
    const titles = this.#columns.map((column) => this.#cell(column, column.title, DIM));
    const lines = calls.map((call, row) => {
      const texts = this.#columns.map((column, at) => this.#cell(column, rows[row]?.[at] ?? "", column.colour?.(call)));
      return [...texts, ...this.#notes(call)].join("  ");
    });
    if (!this.#begun) lines.unshift(titles.join("  "));
    this.#begun = true;
    return `${lines.join("\n")}\n`;
  }

  #measure(column: Column, call: Call): string {
    const whole = printable(column.text(call)) || "-";
    const text = this.#style.cut ? shorten(whole, WIDEST) : whole;
    column.width = Math.max(column.width, Math.min(WIDEST, cells(text)));
    return text;
  }

  #cell({ width, right }: Column, text: string, colour: number | undefined): string {
    const gap = " ".repeat(Math.max(0, width - cells(text)));
    return right ? gap + this.#paint(text, colour) : this.#paint(text, colour) + gap;
  }

  #notes(call: Call): string[] {
    const notes = [remark(call), deciders(call)].filter((note) => note !== undefined).map(printable);
    const painted = notes.map((note) => this.#paint(note, DIM));
    return call.verified === false ? [this.#paint("NOT VERIFIED", RED), ...painted] : painted;
  }

  #paint(text: string, colour: number | undefined): string {
    return this.#style.colour && colour !== undefined ? `\x1b[${colour}m${text}\x1b[0m` : text;
  }
}
