import { isList, isObject, type Json } from "../std/json.ts";
import { MASK, SHORTEST_SECRET, TokenMask } from "./token_mask.ts";

/**
 * Shorter keys, `type` values and cookies are not masked, so that a header whose value is `code` or `text` cannot break
 * a message's structure.
 */
const SHORTEST_NAME = 11;
/** A reply may echo a cookie that the server has replaced since the request left. */
const FORMER_COOKIES = 16;

/** Masks credentials that a server may have echoed from a request. */
export class Redactor {
  readonly tokens = new TokenMask();
  readonly #configured: readonly string[];
  #spellings: readonly string[] | undefined;
  #cookies: readonly string[] = [];

  constructor(secrets: readonly string[]) {
    this.#configured = secrets.flatMap(parts).filter((part) => part.length >= SHORTEST_SECRET);
  }

  /** Also masks the values of cookies that a server has set. Servers replace them often, so only the latest are kept. */
  addCookies(values: readonly string[]): void {
    const secret = values.filter((value) => value.length >= SHORTEST_NAME);
    this.#cookies = [...new Set([...secret, ...this.#cookies])].slice(0, secret.length + FORMER_COOKIES);
    this.#spellings = undefined;
  }

  text(text: string): string {
    this.#spellings ??= [...new Set([...this.#configured, ...this.#cookies].flatMap(spell))].sort((a, b) =>
      b.length - a.length
    );
    return this.#spellings.reduce((rest, secret) => rest.replaceAll(secret, MASK), this.tokens.text(text));
  }

  /** Masks every string in a parsed value, keys included. */
  json(value: Json): Json {
    if (typeof value === "string") return this.text(value);
    if (isList(value)) return value.map((item) => this.json(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item = null]) => [
        key.length < SHORTEST_NAME ? key : this.text(key),
        key === "type" && typeof item === "string" && item.length < SHORTEST_NAME ? item : this.json(item),
      ]),
    );
  }
}

/** A server may echo the token without its scheme, one cookie of several, or the password inside a Basic value. */
function parts(secret: string): string[] {
  const token = /^[A-Za-z]+ +(\S+)$/.exec(secret)?.[1] ?? "";
  const cookies = [...secret.matchAll(/(?:^|; *)[^=; ]+=([^;]+)/g)].map((match) => match[1] ?? "");
  const login = /^Basic +(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/i.test(secret)
    ? atob(token)
    : "";
  return [secret, token, ...cookies, login, login.slice(login.indexOf(":") + 1)];
}

function spell(secret: string): string[] {
  const escaped = JSON.stringify(secret).slice(1, -1);
  return [secret, escaped, escaped.replaceAll("/", "\\/"), encodeURIComponent(secret.toWellFormed())];
}
