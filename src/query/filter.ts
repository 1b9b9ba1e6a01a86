import type { Hashing } from "../std/hashing.ts";
import { member } from "../std/json.ts";
import { parseDuration } from "../std/units.ts";
import type { Entry } from "../log/line.ts";
import { pseudonym } from "../log/pseudonym.ts";
import { type Call, type Outcome, outcomeOf, OUTCOMES } from "./call.ts";

/** The same names serve as flags of `log` and as parameters of the status endpoint. */
export const FILTER_NAMES = ["tool", "server", "action", "outcome", "subject", "since", "until"] as const;
export type FilterName = typeof FILTER_NAMES[number];

/** A filter's value is wrong. The message starts with the filter's name, and does not repeat the value. */
export class FilterError extends Error {}

/** The table shows this much of a pseudonym, so that much finds it again. */
export const SHORT_PSEUDONYM = 12;
const ISO_8601 = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** The moment that `2h` (ago) or an ISO 8601 date or time means. Without a zone it is local time. */
export function parseTime(text: string, now: number): number | undefined {
  const ago = parseDuration(text);
  if (ago !== undefined) return now - ago;
  const [, year, month, day, clock = "00:00", zone = ""] = ISO_8601.exec(text) ?? [];
  // Date.parse would take 30 February for a day in March.
  if (new Date(`${year}-${month}-${day}T00:00Z`).getUTCDate() !== Number(day)) return undefined;
  const offset = zone.length < 3
    ? zone.toUpperCase()
    : `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`;
  const time = Date.parse(`${year}-${month}-${day}T${clock}${offset}`);
  return Number.isNaN(time) ? undefined : time;
}

export type FilterValues = Readonly<Partial<Record<FilterName, string>>>;

/** Which calls a reader wants. Every value that is given must match. */
export class Filter {
  readonly #values: FilterValues;
  readonly #since: number;
  readonly #until: number;
  readonly #pseudonym: string | undefined;
  readonly #isPrefix: boolean;
  /** Text that the evidence of each wanted row must hold. */
  readonly #marks: readonly string[];

  private constructor(values: FilterValues, hashed: string | undefined) {
    const { tool, server, outcome, subject } = values;
    if (outcome !== undefined && !OUTCOMES.includes(outcome as Outcome)) {
      throw new FilterError(`outcome must be one of ${OUTCOMES.join(", ")}`);
    }
    this.#values = values;
    this.#since = timeOf(values, "since") ?? -Infinity;
    this.#until = timeOf(values, "until") ?? Infinity;
    if (this.#since > this.#until) throw new FilterError("since must not be later than until");
    this.#pseudonym = hashed;
    this.#isPrefix = subject !== undefined && subject.length >= SHORT_PSEUDONYM && /^[0-9a-f]+$/.test(subject);
    // Only plain names are sure to be spelt in the evidence as they are here.
    this.#marks = [tool, server].filter((name) => name !== undefined && /^[\w .:/-]*$/.test(name))
      .map((name) => `"${name}"`);
  }

  /** With the salt, a subject in clear also finds its pseudonym. */
  static async of(values: FilterValues, salt: string | undefined, hashing: Hashing): Promise<Filter> {
    const { subject } = values;
    return new Filter(values, subject && salt !== undefined ? await pseudonym(subject, salt, hashing) : undefined);
  }

  /**
   * Whether a row may be part of a wanted call, which saves joining the rest. Time is not tested here: a clock that was
   * set between two rows of a call would split it.
   */
  admits({ row, evidence }: Entry): boolean {
    if (row.phase === "approval") return true;
    const { action, subject } = this.#values;
    if (action !== undefined && row.actionId !== action) return false;
    if (subject !== undefined && !this.#isSubject(member(row.subject, "selectorValue"))) return false;
    return evidence === undefined || this.#marks.every((mark) => evidence.includes(mark));
  }

  /** Whether a call is wanted, by all that its later rows cannot change. */
  concerns(call: Call): boolean {
    const { tool = call.tool, server = call.server, action = call.action, subject } = this.#values;
    return tool === call.tool && server === call.server && action === call.action &&
      call.at >= this.#since && call.at < this.#until && (subject === undefined || this.#isSubject(call.subject));
  }

  matches(call: Call): boolean {
    const { outcome } = this.#values;
    return (outcome === undefined || outcome === outcomeOf(call)) && this.concerns(call);
  }

  #isSubject(value: unknown): boolean {
    const { subject = "" } = this.#values;
    if (typeof value !== "string") return false;
    return value === subject || value === this.#pseudonym ||
      (this.#isPrefix && value.length === 64 && value.startsWith(subject));
  }
}

function timeOf(values: FilterValues, name: "since" | "until"): number | undefined {
  const text = values[name];
  const time = text === undefined ? undefined : parseTime(text, Date.now());
  if (text === undefined || time !== undefined) return time;
  throw new FilterError(`${name} must be an age such as 90m, 2h or 7d, or a time such as 2026-03-01T14:00Z`);
}

/** The values that `get` has for the filters' names. An empty one counts as none. */
export function filterValues(get: (name: FilterName) => string | undefined): FilterValues {
  return Object.fromEntries(FILTER_NAMES.map((name) => [name, get(name)]).filter(([, value]) => value));
}
