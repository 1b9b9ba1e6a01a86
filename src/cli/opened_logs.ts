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

/** Gives the same object for a log each time. */
interface LogOrigin {
  sources(): Promise<readonly LogSource[]>;
  close(): Promise<void>;
}

/** A reader that follows a store also reads the logs that come to it later, so the store may hold none yet. */
async function openOrigin(args: Arguments, names: readonly string[]): Promise<LogOrigin> {
  if (args.has("store") && (args.has("follow") || args.has("cursor"))) {
    return await (await import("./shipped_sources.ts")).openStoreReader(args, names);
  }
  const sources = await findSources(args, names);
  return {
    sources: () => Promise.resolve(sources),
    close: async () => void await Promise.all(sources.map((source) => source.close())),
  };
}

/** The logs that `log` or `show` reads, and what was found wrong with them. */
export class OpenedLogs {
  readonly keys: Keys;
  readonly all: OpenedLog[] = [];
  readonly #origin: LogOrigin;
  readonly #told = new Set<string>();
  #alarmed = false;

  private constructor(keys: Keys, origin: LogOrigin) {
    this.keys = keys;
    this.#origin = origin;
  }

  static async open(args: Arguments, names: readonly string[]): Promise<OpenedLogs> {
    const secrets = findSecret(args)?.spellings() ?? [];
    const keys = { secrets, hashing: nodeHashing, otherSecrets: args.has("store") };
    const logs = new OpenedLogs(keys, await openOrigin(args, names));
    try {
      await logs.added();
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
  async added(): Promise<OpenedLog[]> {
    const known = new Set(this.all.map(({ source }) => source));
    const added: OpenedLog[] = [];
    for (const source of await this.#origin.sources()) {
      if (!known.has(source)) added.push({ source, check: await ChainCheck.open(source, this.keys) });
    }
    this.all.push(...added);
    return added;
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

  close(): Promise<void> {
    return this.#origin.close();
  }
}
