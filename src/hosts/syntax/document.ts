import { isObject, type Json, valueAt } from "../../std/json.ts";
import { rewrite, type Rewritten } from "./rewrite.ts";
import type { KeyPath, Syntax } from "./syntax.ts";
import { same, withValue } from "../values.ts";

const BYTE_ORDER_MARK = "\ufeff";

/** A config file's text and value. Edits keep the bytes of everything that they do not change. */
export class Document {
  readonly #syntax: Syntax;
  readonly #mark: string;
  readonly #body: string;
  readonly #first: Json;
  #value: Json | undefined;

  /** Throws unless the text parses to an object. */
  constructor(syntax: Syntax, text: string) {
    this.#syntax = syntax;
    this.#mark = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
    this.#body = text.slice(this.#mark.length);
    this.#value = this.#first = syntax.parse(this.#body);
    if (!isObject(this.#value)) throw new Error("it holds no object");
  }

  get(path: KeyPath): Json | undefined {
    return valueAt(this.#value, path);
  }

  /** `undefined` removes a member. */
  put(path: KeyPath, value: Json | undefined): void {
    if (!same(this.get(path), value)) this.#value = withValue(this.#value, path, value);
  }

  get changed(): boolean {
    return !same(this.#first, this.#value);
  }

  /**
   * The text of the current value. The text is parsed again as a check, so that a faulty edit never reaches a host's
   * file.
   */
  render(): Rewritten {
    const { text, undo } = rewrite(this.#syntax.layout(this.#body), this.#first, this.#value, this.#mark.length);
    if (!same(this.#syntax.parse(text), this.#value)) {
      throw new Error("an edit would not have the intended effect; is a key given twice?");
    }
    return { text: this.#mark + text, undo };
  }
}
