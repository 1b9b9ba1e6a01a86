import { Failure, UsageError } from "../../std/errors.ts";
import { textMember } from "../../std/json.ts";
import type { Call, Row } from "../../query/call.ts";
import { describeFault } from "../../query/chain_check.ts";
import { differencesOf } from "../../query/differences.ts";
import { eventKindOf } from "../../query/evidence.ts";
import { type Candidate, checkedRows, findByPrefix, MAX_CANDIDATES } from "../../query/find.ts";
import { localTime } from "../../query/format.ts";
import { addRow, beginCall } from "../../query/join.ts";
import { entryOf } from "../../query/lines.ts";
import { NAME } from "../../version.ts";
import type { Arguments } from "../arguments.ts";
import { CallContents } from "../call_contents.ts";
import { OpenedLogs } from "../opened_logs.ts";
import { jsonLine } from "../print/call_formats.ts";
import { type Shown, shownAsJson, shownAsText } from "../print/call_report.ts";
import { emit } from "../terminal.ts";

export async function run(args: Arguments): Promise<number> {
  const [typed = "", ...names] = args.operands;
  // An id may be copied with the dots that end it in a table or on the page.
  const prefix = typed.trim().replace(/(…|\.{3})$/, "").toLowerCase();
  if (!/^[\w-]+$/.test(prefix)) throw new UsageError(`expected the id of a call, a row or an event, or its start`);
  const logs = await OpenedLogs.open(args, names);
  let contents: CallContents | undefined;
  try {
    contents = await CallContents.open(args, logs.all);
    await logs.present(false);
    const shown = await gather(await findOne(logs, prefix), logs, contents);
    await emit(args.has("json") ? jsonLine(shownAsJson(shown)) : shownAsText(shown));
    const lost = contents.states.has("altered") || contents.states.has("missing");
    return lost || shown.call.verified === false ? 1 : 0;
  } finally {
    await contents?.close();
    await logs.close();
  }
}

async function findOne(logs: OpenedLogs, prefix: string): Promise<Candidate> {
  const { candidates, missing } = await findByPrefix(logs.all.map(({ source }) => source), prefix);
  const [first, second] = candidates;
  if (!first) {
    const unsearched = missing.length > 0 ? `; these segments are missing: ${missing.join(", ")}` : "";
    throw new Failure(`Cannot show it: no call, row or event has that id${unsearched}`, {
      hint: `see the ids with: ${NAME} log; for a request for approval, run: ${NAME} approvals show ID`,
    });
  }
  if (!second) return first;
  const several = candidates.length < MAX_CANDIDATES ? candidates.length : "many";
  const lines = candidates.map((candidate) => `\n  ${describe(candidate, logs.all.length > 1)}`);
  throw new Failure(`Cannot show it: ${several} ids start so${lines.join("")}`, {
    hint: first.id === second.id ? "name the log after the id" : "give more of the id",
  });
}

function describe({ id, source, lines: [line] }: Candidate, namesLog: boolean): string {
  const entry = line && entryOf(line);
  const call = entry && beginCall(source.name, { entry, start: line.start, end: line.end, signed: null });
  const what = call && `${localTime(call.at)}  ${call.event?.kind ?? `${call.server}/${call.tool ?? call.action}`}`;
  return [id, what, ...namesLog ? [source.name] : []].join("  ").replaceAll("\n", " ");
}

async function gather(candidate: Candidate, logs: OpenedLogs, contents: CallContents): Promise<Shown> {
  const { source, id } = candidate;
  const { rows: all, check } = await checkedRows(candidate, logs.keys);
  for (const log of logs.all) if (log.source === source) log.check = check;
  // A grant's revocation is an event, although it has the execution id of the call that asked.
  const event = all.find(({ entry }) => textMember(entry.row, "auditId") === id && eventKindOf(entry) !== undefined);
  const rows = event ? [event] : all;
  const call = join(source.name, rows);
  const fault = check.fault ? describeFault(check.fault) : await source.alarm?.();
  if (fault !== undefined) call.verified = false;
  const read = async (hash: string): Promise<Uint8Array | undefined> => await source.version?.(hash);
  return {
    call,
    rows,
    fault,
    content: await contents.of(call),
    differences: call.event ? await differencesOf(call.event, read) : [],
  };
}

function join(log: string, [first, ...later]: readonly Row[]): Call {
  if (!first) throw new Failure(`Cannot read ${log}: it changed while it was read`);
  const call = beginCall(log, first);
  for (const row of later) addRow(call, row);
  return call;
}
