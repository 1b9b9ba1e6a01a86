import { count } from "../../std/text.ts";
import { type Call, isOpen } from "../../query/call.ts";
import { ChainCheck, describeFault } from "../../query/chain_check.ts";
import { Filter, FilterError, type FilterValues, filterValues } from "../../query/filter.ts";
import { BackwardReader, latestCalls } from "../../query/latest.ts";
import { PrefetchCount } from "../../query/prefetch_count.ts";
import { mergeByTime, scanCalls } from "../../query/scan.ts";
import { sizeOrAbsent } from "../../query/log_size.ts";
import { endUnderPolicy } from "../../query/under_policy.ts";
import { spanOfTime } from "../../query/format.ts";
import { nodeHashing } from "../../os/hashing.ts";
import type { Arguments } from "../arguments.ts";
import { makeFormat } from "../print/call_formats.ts";
import { Failure, UsageError } from "../../std/errors.ts";
import { followCalls, type Followed } from "../../query/follow.ts";
import { findSources } from "../log_sources.ts";
import { PII_SALT, SecretSource } from "../../home/secrets.ts";
import { emit, warn } from "../terminal.ts";
import { findHome, findSecret } from "../home_flags.ts";

const DEFAULT_LIMIT = 50;
/** The last calls are held in memory, to be turned round. */
const MAX_LIMIT = 100_000;

export async function run(args: Arguments): Promise<number> {
  const values = filterValues((name) => {
    if (args.text(name) === "") throw new UsageError(`--${name} is empty`);
    return args.text(name);
  });
  const formatName = args.text("format") ?? "table";
  const brief = args.has("follow") || (formatName === "table" && Object.keys(values).length === 0);
  const limit = readLimit(args) ?? (brief ? DEFAULT_LIMIT : Infinity);
  const filter = await readFilter(args, values);
  const secrets = findSecret(args)?.spellings() ?? [];
  const keys = { secrets, hashing: nodeHashing, otherSecrets: args.has("store") };
  const sources = await findSources(args, args.operands);
  const logs: Followed[] = [];
  const format = makeFormat(formatName, sources.length > 1, formatName === "csv" && await endUnderPolicy(sources));
  const faults = new FaultReport(logs);
  const prefetch = new PrefetchCount();
  let shown = 0, prefetches = 0;
  /** False once nobody reads our output. */
  async function show(batches: AsyncIterable<readonly Call[]> | Iterable<readonly Call[]>): Promise<boolean> {
    for await (const calls of batches) {
      for (const call of calls) {
        prefetch.add(call);
        if (call.decision === "prefetch") prefetches++;
        else shown++;
      }
      const text = format(calls);
      if (text !== "" && !await emit(text)) return false;
      faults.tell();
    }
    return true;
  }

  try {
    for (const source of sources) {
      logs.push({ source, check: await ChainCheck.open(source, keys), stop: { position: 0, open: [] } });
    }
    const present = await presentLogs(logs, args.has("follow"));
    const last = limit === Infinity ? undefined : await readLast(present, filter, limit);
    const batches = last ? [last.calls] : mergeByTime(present.map((log) => readAll(log, filter)));
    if (!await show(batches) || !await show([[]])) return faults.status;
    await faults.tellAlarms();
    if (keys.secrets.length === 0) {
      warn("not verified: there is no secret; pass --secret-file, or set WARLOG_HMAC_SECRET");
    }
    if (args.has("follow")) await show(followCalls(logs, filter, keys));
    else if (formatName === "table") {
      if (prefetch.any) warn(describePrefetch(prefetch));
      const checked = faults.status === 0 && logs.every(({ check }) => check.hasSecret || check.rows === 0);
      const rows = checked ? logs.reduce((sum, { check }) => sum + check.rows, 0) : 0;
      warn(summary(shown, prefetches, last?.more === true, Object.keys(values).length > 0, rows));
    }
    return faults.status;
  } finally {
    for (const source of sources) await source.close();
  }
}

function readLimit(args: Arguments): number | undefined {
  const text = args.text("limit");
  if (text === undefined || text === "all") return text === undefined ? undefined : Infinity;
  if (/^\d+$/.test(text) && Number(text) <= MAX_LIMIT) return Number(text);
  throw new UsageError(`--limit must be a number up to ${MAX_LIMIT}, or "all"`);
}

async function readFilter(args: Arguments, values: FilterValues): Promise<Filter> {
  const salt = values.subject && SecretSource.find(PII_SALT, findHome(args))?.text();
  if (values.subject && salt === undefined) {
    warn("there is no salt, so --subject cannot find a name's pseudonym; set WARLOG_PII_SALT");
  }
  try {
    return await Filter.of(values, salt, nodeHashing);
  } catch (error) {
    throw error instanceof FilterError ? new UsageError(`--${error.message}`) : error;
  }
}

/** Only `--follow` can wait for a log that is not there yet. */
async function presentLogs(logs: readonly Followed[], follow: boolean): Promise<Followed[]> {
  const present: Followed[] = [];
  for (const log of logs) {
    if (await sizeOrAbsent(log.source) !== undefined) present.push(log);
    else if (follow) warn(`waiting for ${log.source.name}, which is not there yet`);
    else {
      const hint = "a proxy makes its log when it starts; to read another, pass --log or set WARLOG_AUDIT_LOG";
      throw new Failure(`Cannot read ${log.source.name}: there is no such log`, { hint });
    }
  }
  return present;
}

async function* readAll(log: Followed, filter: Filter): AsyncGenerator<Call[]> {
  log.stop = yield* scanCalls(log.source, log.check, filter);
}

async function readLast(
  logs: readonly Followed[],
  filter: Filter,
  limit: number,
): Promise<{ calls: Call[]; more: boolean }> {
  const seekable: Followed[] = [];
  const readers: BackwardReader[] = [];
  let piped: Call[] = [];
  for (const log of logs) {
    const size = await log.source.size();
    if (size > 0) {
      seekable.push(log);
      readers.push(new BackwardReader(log.source, log.check, filter, { before: size, from: size }));
      continue;
    }
    // A pipe has no size, and no end to read from.
    for await (const calls of readAll(log, filter)) piped = byTime([...piped, ...calls]).slice(-limit - 1);
  }
  const { calls, marks } = await latestCalls(readers, limit);
  calls.reverse();
  for (const [at, log] of seekable.entries()) {
    const last = readers[at]?.last;
    log.check.resumeAfter(last);
    log.stop = { position: last?.end ?? 0, open: calls.filter((call) => call.log === log.source.name && isOpen(call)) };
  }
  const all = piped.length === 0 ? calls : byTime([...calls, ...piped]);
  return { calls: all.slice(Math.max(0, all.length - limit)), more: marks !== undefined || all.length > limit };
}

function byTime(calls: Call[]): Call[] {
  return calls.sort((a, b) => a.at - b.at);
}

/** Tells of each log's first fault and its missing segments, once. */
class FaultReport {
  readonly #logs: readonly Followed[];
  readonly #told = new Set<string>();
  #alarmed = false;

  constructor(logs: readonly Followed[]) {
    this.#logs = logs;
  }

  get status(): number {
    return this.#alarmed || this.#logs.some(({ check }) => check.fault || check.missing.length > 0) ? 1 : 0;
  }

  /** A copy can be whole while its original was rewritten. */
  async tellAlarms(): Promise<void> {
    for (const { source } of this.#logs) {
      const alarm = await source.alarm?.();
      if (alarm !== undefined) warn(`FAILED ${source.name}: ${alarm}`);
      this.#alarmed ||= alarm !== undefined;
    }
  }

  tell(): void {
    for (const { source: { name }, check: { fault, missing, hasOtherSecret } } of this.#logs) {
      const gaps = missing.map((segment) => `INCOMPLETE ${name}: the segment ${segment} is missing`);
      const unchecked = hasOtherSecret ? [`unchecked ${name}: it is signed with another secret`] : [];
      for (const message of [...unchecked, ...fault ? [`FAILED ${name}: ${describeFault(fault)}`] : [], ...gaps]) {
        if (!this.#told.has(message)) warn(message);
        this.#told.add(message);
      }
    }
  }
}

function describePrefetch({ sent, hits, misses, wasted, savedMs }: PrefetchCount): string {
  const missed = misses === 1 ? "1 miss" : `${misses} misses`;
  return `prefetch in these calls: ${count(hits, "hit")}, ${missed}, ${wasted} of ${sent} wasted, ` +
    `${spanOfTime(savedMs)} saved`;
}

function summary(shown: number, prefetches: number, more: boolean, filtered: boolean, rows: number): string {
  const none = filtered ? "no call matches" : "no calls yet";
  const early = prefetches === 1 ? " and 1 prefetch" : prefetches > 1 ? ` and ${prefetches} prefetches` : "";
  const listed = count(shown, "call") + early;
  const calls = more ? `the last ${listed} (--limit all for more)` : shown + prefetches > 0 ? listed : none;
  return rows === 0 ? calls : `${calls}; ${more ? "the last" : "all"} ${count(rows, "row")} verified`;
}
