import { findCallRows, readCallEntries } from "../checkpoint/call_rows.ts";
import { contentRefOf } from "../checkpoint/proof_content.ts";
import { FORGET_EVENT } from "../content/erasures.ts";
import { eraseRecords } from "../content/node/erase.ts";
import { expireContent } from "../content/node/expire.ts";
import { type ContentRef, recordId } from "../content/reference.ts";
import { ErasureRows } from "../home/content_reader.ts";
import type { Home } from "../home/home.ts";
import { type Identity, readIdentity } from "../home/identity.ts";
import { ChainKey } from "../log/chain_key.ts";
import type { Entry } from "../log/line.ts";
import { FileLogSource } from "../log/node/source.ts";
import { pseudonym } from "../log/pseudonym.ts";
import { nodeHashing } from "../os/hashing.ts";
import { executionOf } from "../query/call.ts";
import { eventKindOf } from "../query/evidence.ts";
import { Filter } from "../query/filter.ts";
import { beginCall } from "../query/join.ts";
import { entryOf, linesForward } from "../query/lines.ts";
import { Failure, type Warn } from "../std/errors.ts";
import type { JsonObject } from "../std/json.ts";
import { causeOf, encode } from "../std/text.ts";
import { recordEvent } from "./record_event.ts";

interface ForgetSettings {
  readonly home: Home;
  readonly logPath: string;
  readonly warn: Warn;
}

interface Forgotten {
  /** How many calls were named, with or without content. */
  readonly calls: number;
  /** How many of those had content that this request erased. */
  readonly erased: number;
  /** How many of their rows were skipped since they do not verify. Such a row could name any other call's content. */
  readonly unverified: number;
  /** The segments that could not be searched. */
  readonly missing: readonly string[];
}

/** The records that one request names. */
class Selection {
  /** What the `forget` row says of the request. */
  facts: JsonObject = {};
  readonly calls = new Set<string>();
  readonly records = new Map<string, { readonly ref: ContentRef; readonly call: string }>();
  unverified = 0;
  readonly #key: ChainKey;

  constructor(key: ChainKey) {
    this.#key = key;
  }

  async add(entry: Entry, call: string): Promise<void> {
    this.calls.add(call);
    const ref = contentRefOf(entry);
    if (await this.#key.check(entry)) this.unverified++;
    else if (ref) this.records.set(recordId(ref), { ref, call });
  }
}

/** A row of this many ids is about 200 KB. */
const RECORDS_PER_ROW = 10_000;

/** Erases the content of the calls that the prefixes name. Nothing is erased unless each names one call. */
export async function forgetCalls(settings: ForgetSettings, prefixes: readonly string[]): Promise<Forgotten> {
  const { source, key } = await openLog(settings);
  const selections = new Map<string, Selection>();
  for (const prefix of prefixes) {
    const found = await findCallRows(source, prefix).catch((error) => {
      throw new Failure(`Cannot forget ${prefix} in ${source.name}: ${causeOf(error)}`);
    });
    if (eventKindOf(found.named.entry) !== undefined) {
      throw new Failure(`Cannot forget ${prefix}: it is an event, not a call`);
    }
    const selection = new Selection(key), call = executionOf(found.named.entry);
    selection.facts = { call };
    for (const entry of await readCallEntries(source, found)) await selection.add(entry, call);
    selections.set(call, selection);
  }
  return { ...await erase(settings, new ErasureRows(source, key), [...selections.values()]), missing: [] };
}

/** Erases the content of every call that `log --subject` lists. */
export async function forgetSubject(settings: ForgetSettings, subject: string): Promise<Forgotten> {
  const { source, key, identity: { salt } } = await openLog(settings);
  const filter = await Filter.of({ subject }, salt, nodeHashing);
  const selection = new Selection(key);
  // The row never holds the subject as it was typed, which may be a person's name.
  selection.facts = { subject: await pseudonym(subject, salt, nodeHashing) };
  for await (const lines of linesForward(source, 0)) {
    for (const line of lines) {
      const entry = entryOf(line);
      const call = entry && filter.admits(entry) && beginCall(source.name, { ...line, entry, signed: null });
      if (!call || !filter.concerns(call)) continue;
      if (call.pseudonymized) selection.facts = { subject: call.subject };
      await selection.add(entry, call.executionId);
    }
  }
  const missing = (await source.missing()).map(({ segment }) => segment);
  return { ...await erase(settings, new ErasureRows(source, key), [selection]), missing };
}

async function openLog(
  { home, logPath, warn }: ForgetSettings,
): Promise<{ source: FileLogSource; key: ChainKey; identity: Identity }> {
  const source = new FileLogSource(logPath);
  // A mistyped path must not make a log.
  await source.size();
  const identity = await readIdentity(home.require(), warn);
  return { source, identity, key: new ChainKey(encode(identity.secret), nodeHashing) };
}

/**
 * The row is stored before the bytes go, so a crash never leaves content that seems lost. It may leave content that a row
 * calls forgotten: readers still show that, and the same request erases it, with no second row.
 */
async function erase(
  settings: ForgetSettings,
  earlier: ErasureRows,
  selections: readonly Selection[],
): Promise<Omit<Forgotten, "missing">> {
  const now = Date.now(), total = { calls: 0, erased: 0, unverified: 0 };
  for (const { facts, calls, records, unverified } of selections) {
    // A record that is missing here is listed too, since a store may have a copy.
    const unlisted = [];
    for (const record of records.values()) {
      if (record.ref.expiresAt > now && !await earlier.of(record.ref)) unlisted.push(record);
    }
    const callsOf = (some: readonly { call: string }[]): number => new Set(some.map(({ call }) => call)).size;
    for (let at = 0; at < unlisted.length; at += RECORDS_PER_ROW) {
      const part = unlisted.slice(at, at + RECORDS_PER_ROW);
      const evidence = { ...facts, calls: callsOf(part), records: part.map(({ ref }) => recordId(ref)) };
      if (await recordEvent(settings, FORGET_EVENT, evidence)) continue;
      throw new Failure("Cannot forget: its row is no plain Warlog 1.0, and nothing is erased without that row", {
        hint: `set "extensions: true" in ${settings.home.defaultMapping}`,
      });
    }
    eraseRecords(settings.logPath, [...records.values()].map(({ ref }) => ref));
    total.calls += calls.size;
    total.erased += callsOf(unlisted);
    total.unverified += unverified;
  }
  await expireContent({ logPath: settings.logPath, keepMs: () => undefined });
  return total;
}
