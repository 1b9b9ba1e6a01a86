import { isList, type Json, type JsonObject, Lookalikes, member } from "../std/json.ts";

/** Matches an argument's name, or a JSON Pointer in which every `~` starts an escape. */
export const ARGUMENT_PATH = /^(?:[^/][^]*|(?:\/(?:[^~/]|~[01])*)+)$/;

/** The location of one value in a call's arguments. */
export class ArgumentPath {
  /** The path as written in the mapping. */
  readonly text: string;
  readonly keys: readonly string[];
  readonly #steps: readonly { readonly key: string; readonly lookalikes: Lookalikes }[];

  /** Takes an argument's name, or a JSON Pointer such as `/user/id`. */
  constructor(text: string) {
    this.text = text;
    this.keys = text.startsWith("/")
      ? text.slice(1).split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"))
      : [text];
    this.#steps = this.keys.map((key) => ({ key, lookalikes: new Lookalikes([key]) }));
  }

  read(args: JsonObject): Json | undefined {
    let value: Json | undefined = args;
    for (const { key } of this.#steps) value = step(value, key);
    return value;
  }

  /** The first key of this path that the arguments have in another case. A server might read that key's value. */
  lookalikeKey(args: JsonObject): string | undefined {
    let value: Json | undefined = args;
    for (const { key, lookalikes } of this.#steps) {
      if (lookalikes.in(value) !== undefined) return key;
      value = step(value, key);
    }
    return undefined;
  }
}

function step(value: Json | undefined, key: string): Json | undefined {
  if (!isList(value)) return member(value, key);
  return /^(?:0|[1-9]\d*)$/.test(key) ? value[Number(key)] : undefined;
}
