import type { Hashing } from "../bytes/hashing.ts";
import { causeOf } from "../bytes/text.ts";
import { ChainKey } from "./chain_key.ts";
import type { Author, Event, Log } from "./event.ts";
import { formatLine } from "./line.ts";
import type { LogFile } from "./log_file.ts";
import { rowMaker, type UnsignedRow } from "./row.ts";
import { lastEntry, recoverTail, type Tail } from "./tail.ts";

/** `fsync`: a row is on the disk before its call goes on. `os`: it is with the kernel, which outlives us but not the power. */
export type Durability = "fsync" | "os";

export interface WriterSettings {
  readonly secret: Uint8Array;
  readonly author: Author;
  readonly durability: Durability;
  readonly hashing: Hashing;
  readonly warn: (message: string) => void;
}

/** The events that share one write, one flush and one fate. */
interface Batch {
  readonly events: Event[];
  readonly done: PromiseWithResolvers<void>;
  flush: boolean;
}

/** How long a row that no call waits for may stay off the disk. Flushing it at once would delay the next call's own flush. */
const FLUSH_NOTES_AFTER_MS = 100;

/** The one sequencer that owns the head. It writes at once when idle; what arrives meanwhile shares the next write. */
export class LogWriter implements Log {
  readonly #file: LogFile;
  readonly #settings: WriterSettings;
  readonly #key: ChainKey;
  readonly #makeRow: (event: Event) => Promise<UnsignedRow>;
  #tail: Tail | undefined;
  #next: Batch | undefined;
  #running: Promise<void> | undefined;
  #flushTimer: ReturnType<typeof setTimeout> | undefined;
  #unflushed = false;
  /** Set for good once the stored state is uncertain. Recovery belongs to the next start. */
  #halted: string | undefined;
  #failure: string | undefined;

  private constructor(file: LogFile, settings: WriterSettings) {
    this.#file = file;
    this.#settings = settings;
    this.#key = new ChainKey(settings.secret, settings.hashing);
    this.#makeRow = rowMaker(settings.author, settings.hashing);
  }

  /** Checks that the file's last row is ours to follow. The writer owns the file from here on, also if this throws. */
  static async open(file: LogFile, settings: WriterSettings): Promise<LogWriter> {
    const writer = new LogWriter(file, settings);
    try {
      await writer.#store([]);
    } catch (error) {
      file.close();
      throw new Error(`Cannot open the log ${file.name}: ${causeOf(error)}`);
    }
    return writer;
  }

  /** Why the last write failed, if it did. */
  get failure(): string | undefined {
    return this.#halted ?? this.#failure;
  }

  append(...events: Event[]): Promise<void> {
    return this.#enqueue(events, true);
  }

  note(event: Event): Promise<void> {
    return this.#enqueue([event], false);
  }

  /** Stores all that is queued, then lets go of the file. */
  async close(): Promise<void> {
    await this.#flushNotes();
    while (this.#running) await this.#running;
    clearTimeout(this.#flushTimer);
    this.#halted ??= "the log is closed";
    this.#file.close();
  }

  #enqueue(events: readonly Event[], flush: boolean): Promise<void> {
    const batch = this.#next ??= { events: [], done: Promise.withResolvers(), flush };
    batch.events.push(...events);
    batch.flush ||= flush;
    // Starting a microtask later lets the calls of one read join the batch.
    this.#running ??= Promise.resolve().then(() => this.#run());
    return batch.done.promise;
  }

  async #run(): Promise<void> {
    for (let batch = this.#next; batch; batch = this.#next) {
      this.#next = undefined;
      try {
        await this.#commit(batch);
        batch.done.resolve();
      } catch (error) {
        const cause = causeOf(error);
        if (cause !== this.#failure) this.#settings.warn(`Cannot write the log ${this.#file.name}: ${cause}`);
        this.#failure = cause;
        batch.done.reject(new Error(cause));
      }
    }
    this.#running = undefined;
  }

  async #commit({ events, flush }: Batch): Promise<void> {
    if (this.#halted !== undefined) throw new Error(this.#halted);
    if (events.length > 0) {
      const rows: UnsignedRow[] = [];
      for (const event of events) rows.push(await this.#makeRow(event));
      await this.#store(rows);
      // From here the rows survive our death, but not yet a power cut.
      this.#unflushed = this.#settings.durability === "fsync";
      this.#failure = undefined;
    }
    if (!this.#unflushed) return;
    if (!flush) {
      this.#flushTimer ??= setTimeout(() => this.#flushNotes(), FLUSH_NOTES_AFTER_MS);
      return;
    }
    try {
      await this.#file.sync();
      this.#unflushed = false;
    } catch (error) {
      // The kernel may have dropped the pages and would call a second try a success.
      throw this.#halt(`a flush failed (${causeOf(error)})`);
    }
  }

  async #flushNotes(): Promise<void> {
    clearTimeout(this.#flushTimer);
    this.#flushTimer = undefined;
    // The sequencer has already reported a failure, and no call depends on these rows.
    await this.#enqueue([], true).catch(() => undefined);
  }

  /** Signs the rows onto whatever the file ends in now, and appends them whole or not at all. */
  async #store(rows: readonly UnsignedRow[]): Promise<void> {
    await this.#file.lock();
    try {
      const size = this.#file.size();
      const tail = this.#tail && this.#tail.size === size ? this.#tail : await this.#catchUp(size);
      let { head } = tail;
      let text = "";
      for (const row of rows) {
        const signature = await this.#key.sign(head, row.row);
        text += formatLine(row, head, signature);
        head = signature;
      }
      if (text !== "") this.#tail = { head, size: tail.size + this.#appendWhole(text, tail.size) };
    } finally {
      this.#file.unlock();
    }
  }

  /** Another proxy has written since we did, or this is the start. The file may only have grown. */
  async #catchUp(size: number | undefined): Promise<Tail> {
    if (size === undefined) throw this.#halt("it was moved or removed while in use");
    if (this.#tail && !this.#stillHolds(this.#tail, size)) throw this.#halt("it was cut or rewritten while in use");
    const owner = { key: this.#key, tenantId: this.#settings.author.tenantId };
    return this.#tail = await recoverTail(this.#file, size, owner, this.#settings.warn);
  }

  #stillHolds(known: Tail, size: number): boolean {
    try {
      return size >= known.size && (lastEntry(this.#file, known.size)?.signature ?? known.head) === known.head;
    } catch {
      return false;
    }
  }

  /** After a failed write, as on a full disk, takes back what part of it arrived: none of its calls will run. */
  #appendWhole(text: string, size: number): number {
    try {
      return this.#file.append(text);
    } catch (error) {
      try {
        this.#file.truncate(size);
      } catch {
        throw this.#halt(`a write failed (${causeOf(error)}) and could not be taken back`);
      }
      throw error;
    }
  }

  #halt(cause: string): Error {
    return new Error(this.#halted = `${cause}; restart the proxy`);
  }
}
