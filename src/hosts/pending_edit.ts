import type { Json } from "../std/json.ts";
import { printable } from "../std/text.ts";
import { Document } from "./syntax/document.ts";
import type { EntryRecord, FileRecord, UndoStep } from "./journal.ts";
import { applySplices, type KeyPath, type Syntax } from "./syntax/syntax.ts";
import { itemsOf, membersOf, same } from "./values.ts";

const MAX_UNDO_STEPS = 32;

/** A write to make, in three steps: journal `during`, replace the file, journal `after`. */
export interface Write {
  /** Undefined means: delete the file, which the proxy created. */
  readonly text: string | undefined;
  /**
   * A record that is valid for both the old text and the new, so a crash at any point leaves a journal that fits the
   * file.
   */
  readonly during: FileRecord;
  /** Undefined if the new text holds no change of the proxy's. */
  readonly after: FileRecord | undefined;
}

function union<T>(one: readonly T[], other: readonly T[], key: (item: T) => KeyPath): T[] {
  return [...new Map([...one, ...other].map((item) => [JSON.stringify(key(item)), item])).values()];
}

/** Pending edits to one config file, and the matching changes to the file's journal record. */
export class PendingEdit {
  readonly #syntax: Syntax;
  readonly #text: string;
  readonly #document: Document;
  readonly #before: FileRecord;
  readonly #comments: string[] = [];
  #record: FileRecord;

  /** `text` is undefined where there is no file yet. */
  constructor(syntax: Syntax, text: string | undefined, record: FileRecord) {
    this.#syntax = syntax;
    this.#text = text ?? "";
    this.#document = new Document(syntax, this.#text);
    this.#before = record;
    const there = (path: KeyPath): boolean => this.get(path) !== undefined;
    this.#record = {
      ...record,
      // A missing entry may only have been renamed, so the record keeps its name. The replaced members, which may hold
      // secrets, are dropped.
      originals: record.originals.map((each) => there(each.path) ? each : { path: each.path, was: {} }),
      made: text === undefined ? [[]] : record.made.filter(there),
    };
  }

  get(path: KeyPath): Json | undefined {
    return this.#document.get(path);
  }

  /**
   * Sets or removes a value. Parent objects that this creates are journalled, and removed again when they become empty.
   */
  put(path: KeyPath, value: Json | undefined): void {
    for (let length = 1; length < path.length && value !== undefined; length++) this.#noteMade(path.slice(0, length));
    this.#document.put(path, value);
    if (value === undefined) this.#tidy(path.slice(0, -1));
  }

  putList(path: KeyPath, items: readonly Json[]): void {
    if (same(itemsOf(this.get(path)), items)) return;
    this.#noteMade(path);
    this.put(path, items);
    this.#tidy(path);
  }

  original(path: KeyPath): EntryRecord | undefined {
    return this.#record.originals.find((each) => same(each.path, path));
  }

  noteOriginal(path: KeyPath, record: Omit<EntryRecord, "path"> | undefined): void {
    const others = this.#record.originals.filter((each) => !same(each.path, path));
    this.#record = { ...this.#record, originals: record ? [...others, { ...record, path }] : others };
  }

  /** Adds a `#` comment at the end of a TOML file. */
  appendComment(line: string): void {
    this.#comments.push(line);
  }

  get hidden(): readonly KeyPath[] {
    return this.#record.hidden;
  }

  noteHidden(path: KeyPath, hidden: boolean): void {
    const others = this.hidden.filter((each) => !same(each, path));
    this.#record = { ...this.#record, hidden: hidden ? [...others, path] : others };
  }

  /**
   * Undefined if nothing changed. If the file had the new value before an earlier write, the bytes from then are
   * restored.
   */
  finish(sha256: (text: string) => string): Write | undefined {
    const write = this.#document.changed ? this.#write(sha256) : undefined;
    if (write?.text === undefined || this.#comments.length === 0) return write;
    const lineEnd = write.text.includes("\r\n") ? "\r\n" : "\n";
    const lines = this.#comments.map((line) => `# ${printable(line)}${lineEnd}`);
    return { ...write, text: [write.text, lineEnd, ...lines].join("") };
  }

  #write(sha256: (text: string) => string): Write {
    const digest = sha256(this.#text);
    const steps = this.#before.undo.slice(0, this.#before.undo.findLastIndex((step) => step.sha256 === digest) + 1);
    const earlier = this.#earlierText(steps, sha256);
    const { text, undo: splices } = earlier ? { text: earlier.text, undo: [] } : this.#document.render();
    const undo = earlier
      ? steps.slice(0, earlier.steps)
      : [...steps, { sha256: sha256(text), splices }].slice(-MAX_UNDO_STEPS);
    const [before, record] = [this.#before, this.#record];
    const during = {
      ...record,
      originals: union(before.originals, record.originals, ({ path }) => path),
      made: union(before.made, record.made, (path) => path),
      hidden: union(before.hidden, record.hidden, (path) => path),
      undo: earlier ? steps : undo,
    };
    if (record.made.some((path) => path.length === 0) && /^[\s{}]*$/.test(text)) {
      return { text: undefined, during, after: undefined };
    }
    const empty = [undo, record.originals, record.made, record.hidden].every((list) => list.length === 0);
    return { text, during, after: empty ? undefined : { ...record, undo } };
  }

  #earlierText(
    steps: readonly UndoStep[],
    sha256: (text: string) => string,
  ): { text: string; steps: number } | undefined {
    let text = this.#text;
    for (const [index, step] of [...steps.entries()].reverse()) {
      if (step.sha256 !== sha256(text)) break;
      text = applySplices(text, step.splices);
      try {
        if (same(new Document(this.#syntax, text).get([]), this.get([]))) return { text, steps: index };
      } catch {
        // With a damaged undo step the value is still restored, though not byte for byte.
        break;
      }
    }
    return undefined;
  }

  #noteMade(path: KeyPath): void {
    if (this.get(path) !== undefined || this.#record.made.some((each) => same(each, path))) return;
    this.#record = { ...this.#record, made: [...this.#record.made, path] };
  }

  #tidy(path: KeyPath): void {
    const value = this.get(path);
    if (path.length === 0 || itemsOf(value).length + membersOf(value).length > 0) return;
    if (!this.#record.made.some((each) => same(each, path))) return;
    this.#record = { ...this.#record, made: this.#record.made.filter((each) => !same(each, path)) };
    this.put(path, undefined);
  }
}
