import { isList, isObject, type Json, member } from "../bytes/json.ts";
import { applySplice, type Layout, type Path, type Splice, type Syntax } from "./syntax.ts";
import { membersOf, same, valueAt, withValue } from "./values.ts";

const BYTE_ORDER_MARK = "\ufeff";

/** A config file that is edited in place: all that an edit does not touch keeps its bytes. */
export class Document {
  readonly #syntax: Syntax;
  readonly #mark: string;
  #body: string;
  #value: Json | undefined;
  #layout: Layout | undefined;
  readonly #undo: Splice[] = [];

  /** Throws unless the text parses to an object. */
  constructor(syntax: Syntax, text: string) {
    this.#syntax = syntax;
    this.#mark = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
    this.#body = text.slice(this.#mark.length);
    this.#value = syntax.parse(this.#body);
    if (!isObject(this.#value)) throw new Error("it holds no object");
  }

  get(path: Path): Json | undefined {
    return valueAt(this.#value, path);
  }

  /** Makes the value at `path` equal to `value` with the fewest changes. `undefined` removes a member. */
  put(path: Path, value: Json | undefined): void {
    if (same(this.get(path), value)) return;
    const whole = withValue(this.#value, path, value);
    this.#change([], this.#value, whole);
    this.#value = whole;
  }

  /** The splices that lead from the edited text back to the first one, in the order in which to apply them. */
  get undo(): Splice[] {
    return this.#undo.toReversed();
  }

  /** The edited text. It is parsed again first, so that a slip in an edit never reaches a host's file. */
  text(): string {
    if (this.#undo.length > 0 && !same(this.#syntax.parse(this.#body), this.#value)) {
      throw new Error("an edit would not have the intended effect; is a key given twice?");
    }
    return this.#mark + this.#body;
  }

  #change(path: Path, old: Json | undefined, value: Json | undefined): void {
    if (same(old, value)) return;
    if (value === undefined) return this.#remove(path, old);
    if (old === undefined) return this.#edit((layout) => layout.insert(path, value));
    if (isList(old) && isList(value)) return this.#changeList(path, old, value);
    if (!isObject(old) || !isObject(value)) return this.#edit((layout) => layout.replace(path, value));
    // New members come first: in TOML, a table made of dotted keys goes with its last one.
    for (const [key, child] of membersOf(value)) this.#change([...path, key], member(old, key), child);
    for (const [key, child] of membersOf(old)) {
      if (member(value, key) === undefined) this.#remove([...path, key], child);
    }
  }

  #remove(path: Path, old: Json | undefined): void {
    do this.#edit((layout) => layout.remove(path)); while (isObject(old) && this.#layout?.holds?.(path));
  }

  #changeList(path: Path, old: readonly Json[], list: readonly Json[]): void {
    const shorter = Math.min(old.length, list.length);
    let [head, tail] = [0, 0];
    while (tail < shorter && same(old.at(-1 - tail), list.at(-1 - tail))) tail++;
    while (head < shorter - tail && same(old[head], list[head])) head++;
    for (; head < shorter - tail; head++) this.#change([...path, head], old[head], list[head]);
    for (let index = head; index < list.length - tail; index++) this.#change([...path, index], undefined, list[index]);
    for (let left = old.length - list.length; left > 0; left--) this.#edit((layout) => layout.remove([...path, head]));
  }

  #edit(plan: (layout: Layout) => Splice[]): void {
    const layout = this.#layout ?? this.#syntax.layout(this.#body);
    for (const splice of plan(layout).toReversed()) {
      const start = this.#mark.length + splice.start;
      this.#undo.push({ start, end: start + splice.text.length, text: this.#body.slice(splice.start, splice.end) });
      this.#body = applySplice(this.#body, splice);
    }
    this.#layout = layout.after(this.#body);
  }
}
