import { Buffer } from "node:buffer";
import { textToBase64 } from "../../std/encodings.ts";
import { isHeaderName, isTransportHeader } from "../header_names.ts";
import type { HeaderMap } from "../http.ts";
import { Failure, UsageError } from "../../std/errors.ts";
import { variable } from "../../os/env.ts";

// No message here repeats a URL or a value: either may be, or hold, a credential.

const PLACEHOLDER = /\$\{[^{}]*\}/;

/** Parses an HTTP or HTTPS URL. `source` names the flag or variable for error messages. */
export function parseUrl(text: string, source: string, ErrorType: new (message: string) => Error = Failure): URL {
  if (PLACEHOLDER.test(text)) throw new ErrorType(`${source} holds a placeholder that the host did not fill in`);
  const url = URL.parse(text.trim());
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new ErrorType(`${source} must be a URL that starts with https:// or http://`);
  }
  return url;
}

/** Parses a URL from the command line. Every user of the machine can read that, so a password is refused. */
export function parseUrlArgument(text: string, source: string): URL {
  const url = parseUrl(text, source, UsageError);
  if (url.username || url.password) throw new UsageError(`${source} may not hold a password; use --header-env`);
  return url;
}

/** Some services put the key in the query, or in a long segment of the path. */
export function secretsIn({ search, searchParams, pathname }: URL): string[] {
  return [search.slice(1), ...searchParams.values(), ...pathname.split("/").filter((part) => part.length >= 20)];
}

/** Takes the user and password out of a URL, and gives the header that stands for them. */
export function takeLogin(url: URL): HeaderMap {
  if (!url.username && !url.password) return {};
  const login = new URLSearchParams(`login=${`${url.username}:${url.password}`.replace(/[+&]/g, encodeURIComponent)}`);
  url.username = url.password = "";
  return { authorization: `Basic ${textToBase64(login.get("login") ?? "")}` };
}

/** Checks a header's value, and trims white space such as a final CRLF. */
export function headerValue(text: string, source: string): string {
  const value = text.trim();
  const fault = value === "" || /^(?:Bearer|Basic)$/i.test(value)
    ? "it holds no credential"
    : PLACEHOLDER.test(value)
    ? "it holds a placeholder that the host did not fill in"
    : /[^\t -~]/.test(value)
    ? "it holds a line break or a character outside ASCII"
    : undefined;
  if (fault) throw new Failure(`Cannot use ${source}: ${fault}`);
  return value;
}

/** How to name a variable in an error. A name that looks like a credential, typed by mistake, is not repeated. */
export function variableLabel(name: string, flag: string): string {
  return /^(?:[A-Z]{1,16}\d{0,2}|[A-Z\d]{0,16}(?:_[A-Z\d]{0,16})+)$/.test(name)
    ? name
    : `the variable given to ${flag}`;
}

const HEADER_MODES = new Map<string | undefined, (name: string, header: string, flag: string) => string | undefined>([
  ["optional", optionalHeader],
  ["verbatim", (name, _header, flag) => filledInHeader(name, flag, false)],
  ["utf8", (name, _header, flag) => filledInHeader(name, flag, true)],
]);

/** The headers that the values of `--header-env` and `--bearer-env` name. */
export function headersFromVariables(pairs: readonly string[], bearer: string | undefined): HeaderMap {
  const headers = new Map<string, string | undefined>();
  for (const pair of pairs) {
    const [, header = "", name = "", mode] = /^([^=]*)=([A-Za-z_]\w*)(?::(optional|verbatim|utf8))?$/.exec(pair) ?? [];
    if (!isHeaderName(header)) {
      throw new UsageError("--header-env takes NAME=VARIABLE: a header's name, and the variable that holds its value");
    }
    if (isTransportHeader(header)) throw new UsageError(`--header-env cannot set ${header}: the transport does`);
    if (headers.has(header.toLowerCase())) throw new UsageError(`--header-env sets ${header} twice`);
    const read = HEADER_MODES.get(mode) ?? headerFrom;
    headers.set(header.toLowerCase(), read(name, header, "--header-env"));
  }
  if (bearer !== undefined) {
    if (headers.has("authorization")) throw new UsageError("--bearer-env and --header-env both set Authorization");
    const token = headerFrom(bearer, "Authorization", "--bearer-env");
    headers.set("authorization", `Bearer ${token.replace(/^Bearer +/i, "")}`);
  }
  return Object.fromEntries([...headers].filter((pair): pair is [string, string] => pair[1] !== undefined));
}

/** Reads a header as Codex reads `env_http_headers`: a variable that is unset, blank or has a line break gives none. */
function optionalHeader(name: string): string | undefined {
  const value = variable(name)?.trim();
  if (!value || /[^\t -~\x80-\uffff]/.test(value)) return undefined;
  // A header's characters are sent as one byte each, and Codex sends UTF-8.
  return Buffer.from(value).toString("latin1");
}

/**
 * Reads a header that a host has filled in. Hosts send the result even if it is empty or still holds a placeholder.
 * Most send each character as one byte, and some send UTF-8.
 */
function filledInHeader(name: string, flag: string, utf8: boolean): string {
  const text = variable(name)?.trim() ?? "";
  const value = utf8 ? Buffer.from(text).toString("latin1") : text;
  if (!/[^\t -~\x80-\xff]/.test(value)) return value;
  const other = utf8 ? "another control character" : "a character outside Latin-1";
  throw new Failure(`Cannot use ${variableLabel(name, flag)}: it holds a line break or ${other}`);
}

function headerFrom(name: string, header: string, flag: string): string {
  const [value, label] = [variable(name), variableLabel(name, flag)];
  if (value === undefined) throw new Failure(`Cannot send the header ${header}: ${label} is unset or empty`);
  return headerValue(value, label);
}
