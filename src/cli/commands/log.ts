import { Failure, UsageError } from "../../std/errors.ts";
import { count } from "../../std/text.ts";
import type { Call } from "../../query/call.ts";
import { type Filter, FILTER_NAMES } from "../../query/filter.ts";
import { followCalls } from "../../query/follow.ts";
import { spanOfTime } from "../../query/format.ts";
import type { CursorFile } from "../../query/node/cursor_file.ts";
import { PrefetchCount } from "../../query/prefetch_count.ts";
import { allCalls, lastCallsOf } from "../../query/several.ts";
import type { Arguments } from "../arguments.ts";
import { CallContents } from "../call_contents.ts";
import { formatName, openOutput } from "../log_output.ts";
import { OpenedLogs } from "../opened_logs.ts";
import { warn } from "../terminal.ts";
import { readFilter } from "../filter_flags.ts";

const DEFAULT_LIMIT = 50;
/** The last calls are held in memory, to be printed oldest first. */
const MAX_LIMIT = 100_000;

/** Each flag, with those that do not go with it. */
const CONFLICTS: Readonly<Record<string, readonly string[]>> = {
  json: ["format"],
  otlp: ["format", "json", "content", "events"],
  events: ["grep", "content", "tool", "outcome", "subject", "conversation", "rule"],
};

interface LogQuery {
  readonly filter: Filter;
  readonly filtered: boolean;
  readonly limit: number;
  readonly cursor: CursorFile | undefined;
}

export async function run(args: Arguments): Promise<number> {
  checkFlags(args);
  const filtered = [...FILTER_NAMES, "grep"].some((name) => args.has(name));
  const brief = !args.has("cursor") && (args.has("follow") || (isTable(args) && !filtered));
  const limit = readLimit(args) ?? (brief ? DEFAULT_LIMIT : Infinity);
  const filter = await readFilter(args);
  const logs = await OpenedLogs.open(args, args.operands);
  let contents: CallContents | undefined, cursor: CursorFile | undefined;
  try {
    contents = await CallContents.open(args, logs.all);
    const needsContent = ["grep", "content"].find((name) => args.has(name));
    if (needsContent && !contents.hasKey) {
      throw new Failure(`Cannot use --${needsContent}: there is no key to open the calls' content`, {
        hint: "pass --identity FILE, with the age identity of one of the policy's content.recipients",
      });
    }
    const path = args.text("cursor");
    if (path !== undefined) cursor = await (await import("../../query/node/cursor_file.ts")).CursorFile.open(path);
    await list(args, logs, contents, { filter, filtered, limit, cursor });
    const lost = contents.states.has("altered") || (needsContent && contents.states.has("missing"));
    return lost ? 1 : logs.status;
  } finally {
    cursor?.close();
    await contents?.close();
    await logs.close();
  }
}

async function list(args: Arguments, logs: OpenedLogs, contents: CallContents, query: LogQuery): Promise<void> {
  const { filter, limit, cursor } = query, endless = args.has("follow");
  const output = await openOutput(args, logs, contents);
  const search = await readSearch(args, contents);
  const totals = new Totals();
  /** False once nobody reads the output. */
  async function deliver(calls: readonly Call[], keep = search): Promise<boolean> {
    const wanted: Call[] = [];
    for (const call of calls) if (!keep || await keep(call)) wanted.push(totals.add(call));
    const taken = await output.write(wanted);
    logs.tellFaults();
    return taken;
  }

  const present = await logs.present(endless);
  // A cursor that has a place resumes there, whatever the limit. A new one with no limit is fed from the logs' start.
  const fromCursor = cursor && (limit === Infinity || cursor.bookmarks.size > 0);
  if (!fromCursor && limit === Infinity) {
    for await (const calls of allCalls(present, filter)) if (!await deliver(calls)) return;
  } else if (!fromCursor) {
    const { calls, more } = await lastCallsOf(present, filter, limit, search);
    totals.more = more;
    if (!await deliver(calls, null)) return;
  }
  if (!await deliver([])) return;
  await logs.tellAlarms();
  if (logs.keys.secrets.length === 0) {
    warn("not verified: there is no secret; pass --secret-file, or set WARLOG_HMAC_SECRET");
  }
  if (endless || cursor) {
    const addedLogs = (): ReturnType<OpenedLogs["added"]> => logs.added();
    const { keys } = logs, { patience } = output, bookmarks = cursor?.bookmarks;
    for await (const batch of followCalls(logs.all, { filter, keys, patience, endless, bookmarks, addedLogs, warn })) {
      if (!await deliver(batch.calls)) return;
      cursor?.save(batch.bookmarks, output.flush);
    }
  }
  contents.tellUnsearched();
  if (args.has("otlp")) warn(`sent ${count(totals.listed, "span")}`);
  else if (isTable(args)) totals.tell(args.has("events") ? "event" : "call", query, logs);
}

function checkFlags(args: Arguments): void {
  for (const [flag, others] of Object.entries(CONFLICTS)) {
    const other = args.has(flag) && others.find((name) => args.has(name));
    if (other) throw new UsageError(`--${flag} does not go with --${other}`);
  }
  if (args.has("events") && args.text("format") === "ocsf") throw new UsageError("--events has no ocsf format");
  if (args.has("header-env") && !args.has("otlp")) throw new UsageError("--header-env goes with --otlp");
}

function isTable(args: Arguments): boolean {
  return !args.has("otlp") && formatName(args) === "table";
}

function readLimit(args: Arguments): number | undefined {
  const text = args.text("limit");
  if (text === undefined || text === "all") return text === undefined ? undefined : Infinity;
  if (/^\d+$/.test(text) && Number(text) <= MAX_LIMIT) return Number(text);
  throw new UsageError(`--limit must be a number up to ${MAX_LIMIT}, or "all"`);
}

async function readSearch(args: Arguments, contents: CallContents): Promise<((call: Call) => Promise<boolean>) | null> {
  const text = args.text("grep");
  if (text === undefined) return null;
  const [secret] = (await import("../../secrets/find.ts")).scanText(text).findings;
  if (secret) {
    warn(
      `a secret is masked before it is sealed, unless the policy says otherwise; try --grep REDACTED:${secret.kind}`,
    );
  }
  return contents.search(text);
}

/** What was listed, for the lines that end a table. */
class Totals {
  listed = 0;
  /** Whether the limit left earlier calls out. */
  more = false;
  #prefetches = 0;
  readonly #prefetch = new PrefetchCount();

  add(call: Call): Call {
    this.listed++;
    if (call.decision === "prefetch") this.#prefetches++;
    this.#prefetch.add(call);
    return call;
  }

  tell(noun: string, { filtered, cursor }: LogQuery, logs: OpenedLogs): void {
    if (this.#prefetch.any) warn(describePrefetch(this.#prefetch));
    const prefetches = this.#prefetches;
    const none = filtered ? `no ${noun} matches` : cursor ? `no new ${noun}s` : `no ${noun}s yet`;
    const early = prefetches === 1 ? " and 1 prefetch" : prefetches > 1 ? ` and ${prefetches} prefetches` : "";
    const listed = count(this.listed - prefetches, noun) + early;
    const calls = this.more ? `the last ${listed} (--limit all for more)` : this.listed > 0 ? listed : none;
    const checked = logs.status === 0 && logs.all.every(({ check }) => check.hasSecret || check.rows === 0);
    const rows = checked ? logs.all.reduce((sum, { check }) => sum + check.rows, 0) : 0;
    warn(rows === 0 ? calls : `${calls}; ${this.more || cursor ? "the last" : "all"} ${count(rows, "row")} verified`);
  }
}

function describePrefetch({ sent, hits, misses, wasted, savedMs }: PrefetchCount): string {
  const missed = misses === 1 ? "1 miss" : `${misses} misses`;
  return `prefetch in these calls: ${count(hits, "hit")}, ${missed}, ${wasted} of ${sent} wasted, ` +
    `${spanOfTime(savedMs)} saved`;
}
