import { Failure } from "../std/errors.ts";
import { nodeHashing } from "../os/hashing.ts";
import type { LogSource } from "../log/source.ts";
import { ChainCheck, describeFault, type Keys } from "../query/chain_check.ts";
import { sizeOrAbsent } from "../query/log_size.ts";
import type { OpenedLog } from "../query/several.ts";
import type { Arguments } from "./arguments.ts";
import { findSecret } from "./home_flags.ts";
import { findSources } from "./log_sources.ts";
import { warn } from "./terminal.ts";

/** The logs that `log` or `show` reads, and what was found wrong with them. */
export class OpenedLogs {
  readonly keys: Keys;
  readonly all: OpenedLog[] = [];
  readonly #sources: readonly LogSource[];
  readonly #told = new Set<string>();
  #alarmed = false;

  private constructor(keys: Keys, sources: readonly LogSource[]) {
    this.keys = keys;
    this.#sources = sources;
  }

  static async open(args: Arguments, names: readonly string[]): Promise<OpenedLogs> {
    const secrets = findSecret(args)?.spellings() ?? [];
    const keys = { secrets, hashing: nodeHashing, otherSecrets: args.has("store") };
    const logs = new OpenedLogs(keys, await findSources(args, names));
    try {
      await logs.#add(logs.#sources);
      return logs;
    } catch (error) {
      await logs.close();
      throw error;
    }
  }

  /** The exit status that the logs call for. */
  get status(): number {
    return this.#alarmed || this.all.some(({ check }) => check.fault || check.missing.length > 0) ? 1 : 0;
  }

  /** Opens the logs that have come to the store since the last time. */
  added(): Promise<OpenedLog[]> {
    return this.#add([]);
  }

  /** The logs that exist. A reader that does not `wait` fails for any other. */
  async present(wait: boolean): Promise<OpenedLog[]> {
    const present: OpenedLog[] = [];
    for (const log of this.all) {
      if (await sizeOrAbsent(log.source) !== undefined) present.push(log);
      else if (wait) warn(`waiting for ${log.source.name}, which is not there yet`);
      else {
        const hint = "a proxy makes its log when it starts; to read another, pass --log or set WARLOG_AUDIT_LOG";
        throw new Failure(`Cannot read ${log.source.name}: there is no such log`, { hint });
      }
    }
    return present;
  }

  /** A copy in the store can be whole while its original was rewritten. */
  async tellAlarms(logs: readonly OpenedLog[] = this.all): Promise<void> {
    for (const { source } of logs) {
      const alarm = await source.alarm?.();
      if (alarm !== undefined) warn(`FAILED ${source.name}: ${alarm}`);
      this.#alarmed ||= alarm !== undefined;
    }
  }

  /** Tells of each log's first fault and its missing segments, once. */
  tellFaults(): void {
    for (const { source: { name }, check: { fault, missing, hasOtherSecret } } of this.all) {
      const gaps = missing.map((segment) => `INCOMPLETE ${name}: the segment ${segment} is missing`);
      const unchecked = hasOtherSecret ? [`unchecked ${name}: it is signed with another secret`] : [];
      for (const message of [...unchecked, ...fault ? [`FAILED ${name}: ${describeFault(fault)}`] : [], ...gaps]) {
        if (!this.#told.has(message)) warn(message);
        this.#told.add(message);
      }
    }
  }

  async close(): Promise<void> {
    for (const source of this.#sources) await source.close();
  }

  async #add(sources: readonly LogSource[]): Promise<OpenedLog[]> {
    const added: OpenedLog[] = [];
    for (const source of sources) added.push({ source, check: await ChainCheck.open(source, this.keys) });
    this.all.push(...added);
    return added;
  }
}
