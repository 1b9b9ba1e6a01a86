import type { JsonObject } from "../std/json.ts";
import { count } from "../std/text.ts";
import type { Content, ContentReader } from "../content/reader.ts";
import { findIdentities } from "../home/content_key.ts";
import { openContentReader } from "../home/content_reader.ts";
import type { Call } from "../query/call.ts";
import { type CallContent, CONTENT_STATES, textSearch } from "../query/content.ts";
import { shortId } from "../query/format.ts";
import type { OpenedLog } from "../query/several.ts";
import type { Arguments } from "./arguments.ts";
import { findHome } from "./home_flags.ts";
import { warn } from "./terminal.ts";

type Unsearched = Exclude<keyof typeof CONTENT_STATES, "kept">;

/** Opens the sealed arguments and results of calls, and keeps count of what could not be read. */
export class CallContents {
  /** The states in which content was found. */
  readonly states = new Set<Content["state"]>();
  readonly #identities: readonly string[];
  readonly #logs: readonly OpenedLog[];
  readonly #readers = new Map<string, ContentReader>();
  /** How many calls a search could not read in full, by the cause. */
  readonly #unsearched = new Map<Unsearched, number>();

  private constructor(identities: readonly string[], logs: readonly OpenedLog[]) {
    this.#identities = identities;
    this.#logs = logs;
  }

  /** `logs` may grow later. */
  static async open(args: Arguments, logs: readonly OpenedLog[]): Promise<CallContents> {
    return new CallContents(await findIdentities(args.list("identity"), findHome(args)), logs);
  }

  get hasKey(): boolean {
    return this.#identities.length > 0;
  }

  /** Reads what a row of the call binds. The first content that was altered is told at once. */
  async read(call: Call, binding: JsonObject | null | undefined): Promise<Content | undefined> {
    const content = binding ? await this.#readerOf(call.log)?.read(binding) : undefined;
    if (content?.state === "altered" && !this.states.has("altered")) {
      warn(`FAILED ${call.log}: the content of call ${shortId(call.executionId)} is not what its signed row binds`);
    }
    if (content) this.states.add(content.state);
    return content;
  }

  async of(call: Call): Promise<CallContent> {
    return {
      arguments: await this.read(call, call.sent.content),
      result: await this.read(call, call.received?.content),
    };
  }

  /** Gives a test of whether a call's arguments or result hold the text. */
  search(text: string): (call: Call) => Promise<boolean> {
    const holds = textSearch(text);
    return async (call) => {
      let unread: Unsearched | undefined;
      for (const { content: binding } of call.received ? [call.sent, call.received] : [call.sent]) {
        const content = await this.read(call, binding);
        if (content?.text !== undefined && holds(content.text)) return true;
        if (content?.state !== "kept") unread ??= content?.state ?? "none";
      }
      if (unread) this.#unsearched.set(unread, (this.#unsearched.get(unread) ?? 0) + 1);
      return false;
    };
  }

  /** A search that found nothing proves nothing about these calls. */
  tellUnsearched(): void {
    for (const [state, calls] of this.#unsearched) {
      warn(`not searched in full: ${count(calls, "call")} whose content is ${CONTENT_STATES[state]}`);
    }
  }

  async close(): Promise<void> {
    for (const reader of this.#readers.values()) await reader.close();
  }

  #readerOf(name: string): ContentReader | undefined {
    const log = this.#readers.has(name) ? undefined : this.#logs.find(({ source }) => source.name === name);
    if (log) {
      this.#readers.set(name, openContentReader({ identities: this.#identities, log: log.source, key: log.check.key }));
    }
    return this.#readers.get(name);
  }
}
