import { isList, type Json, type JsonObject, Lookalikes, member } from "../bytes/json.ts";

/** A name, or a JSON Pointer in which `~` is always escaped. */
export const ARGUMENT_PATH = /^(?:[^/][^]*|(?:\/(?:[^~/]|~[01])*)+)$/;

/** Where a value lies among a call's arguments. */
export class ArgumentPath {
  /** As the mapping spells it. */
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

  /** A key of this path that the arguments also spell in another case, so that a server may read another value. */
  imitated(args: JsonObject): string | undefined {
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
