import { join } from "node:path";
import { causeOf } from "../../std/text.ts";
import { EMPTY_JOURNAL, type FileRecord, formatJournal, type Journal, NewerJournal, parseJournal } from "../journal.ts";
import { readConfig, replaceConfig } from "./config_file.ts";
import { Failure } from "../../std/errors.ts";

/** A home's journal of what was changed in hosts' files. Only the holder of the home's lock may save it. */
export class JournalFile {
  readonly path: string;
  /** The error, if the file exists but does not parse. The journal is then treated as empty. */
  readonly damage: string | undefined;
  #text: string | undefined;
  #value: Journal = EMPTY_JOURNAL;

  constructor(home: string) {
    this.path = join(home, "hosts.json");
    try {
      this.#text = readConfig(this.path);
      if (this.#text !== undefined) this.#value = parseJournal(this.#text);
    } catch (error) {
      const message = `Cannot read ${this.path}: ${causeOf(error)}`;
      if (error instanceof NewerJournal) throw new Failure(message, { hint: "use the version that wrote it" });
      if (this.#text === undefined) throw new Failure(message, { hint: "off works without it, if you move it away" });
      this.damage = message;
    }
  }

  get value(): Journal {
    return this.#value;
  }

  /** Undefined for an empty journal, whose file is deleted. */
  #textOf(journal: Journal): string | undefined {
    return Object.keys({ ...journal.hosts, ...journal.files }).length === 0 ? undefined : formatJournal(journal);
  }

  differsFrom(journal: Journal): boolean {
    return this.#textOf(journal) !== this.#text;
  }

  save(journal: Journal): void {
    const text = this.#textOf(journal);
    try {
      if (text !== this.#text && !replaceConfig(this.path, this.#text, text)) {
        throw new Error("someone else changed it");
      }
    } catch (error) {
      throw new Failure(`Cannot write ${this.path}: ${causeOf(error)}`);
    }
    this.#text = text;
    this.#value = journal;
  }

  saveRecord(file: string, record: FileRecord | undefined): void {
    const files = { ...this.#value.files };
    if (record) files[file] = record;
    else delete files[file];
    this.save({ ...this.#value, files });
  }
}
