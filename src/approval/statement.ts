import { canonicalJson, isList, isObject, type Json } from "../std/json.ts";
import { escapeCharacter } from "../std/text.ts";

export const VERDICTS = ["approve", "deny"] as const;
export type Verdict = (typeof VERDICTS)[number];

/** All that a signature binds, besides the decision. */
export interface Terms {
  readonly tenant: string;
  readonly server: string;
  readonly tool: string;
  readonly action: string;
  /** The SHA-256 of the call's sheet. */
  readonly digest: string;
  /** The SHA-256 of the mapping file. */
  readonly mapping: string;
  /** The id of the row that opened the request. */
  readonly nonce: string;
  /** Milliseconds since 1970. */
  readonly expiresAt: number;
}

/** The most characters that a person is asked to approve. */
export const MAX_ARGUMENTS_TEXT = 1024 * 1024;

/** The text that an approver signs. */
export function writeStatement(verdict: Verdict, terms: Terms): string {
  return `warlog-approval/v1
decision: ${verdict}
tenant: ${asciiJson(terms.tenant)}
server: ${asciiJson(terms.server)}
tool: ${asciiJson(terms.tool)}
action: ${asciiJson(terms.action)}
arguments: sha256:${terms.digest}
mapping: sha256:${terms.mapping}
nonce: ${terms.nonce}
expires: ${new Date(terms.expiresAt).toISOString()}
`;
}

/** Undefined unless the text is, to the byte, what `writeStatement` gives for some decision and terms. */
export function readStatement(text: string): { verdict: Verdict; terms: Terms } | undefined {
  const [, decision, ...fields] = text.split("\n", 10).map((line) => line.replace(/^[a-z]+: (?:sha256:)?/, ""));
  const verdict = VERDICTS.find((known) => known === decision);
  if (verdict === undefined) return undefined;
  try {
    const [tenant = "", server = "", tool = "", action = ""] = fields.slice(0, 4).map((json) => `${JSON.parse(json)}`);
    const [digest = "", mapping = "", nonce = "", expires = ""] = fields.slice(4);
    const terms = { tenant, server, tool, action, digest, mapping, nonce, expiresAt: Date.parse(expires) };
    return writeStatement(verdict, terms) === text ? { verdict, terms } : undefined;
  } catch {
    return undefined;
  }
}

/**
 * A call's arguments exactly as the approver sees them; the statement holds the hash of this very text. It is ASCII, so
 * that no character can steer a terminal, reorder text or pass for another. The statement ends up in the log, and
 * `blind` keeps its readers from guessing the arguments by their hash. Undefined past `MAX_SHEET`.
 */
export function writeArgumentsText(args: Json, blind: string): string | undefined {
  let sheet = "";
  for (const line of layOut(args, "", "", "")) if ((sheet += `${line}\n`).length > MAX_ARGUMENTS_TEXT) return undefined;
  return `${sheet}blind: ${blind}\n`;
}

export function isSheet(text: string): boolean {
  return !/[^\n -~]/.test(text);
}

function* layOut(value: Json, indent: string, label: string, comma: string): Generator<string> {
  const keys = isObject(value) ? Object.keys(value).sort() : [];
  const size = isList(value) ? value.length : keys.length;
  if (size === 0) return yield `${indent}${label}${asciiJson(value)}${comma}`;
  yield `${indent}${label}${isList(value) ? "[" : "{"}`;
  for (let at = 0; at < size; at++) {
    const key = keys[at] ?? "";
    const child = isList(value) ? value[at] : isObject(value) ? value[key] : null;
    yield* layOut(child ?? null, `${indent}  `, isList(value) ? "" : `${asciiJson(key)}: `, at < size - 1 ? "," : "");
  }
  yield `${indent}${isList(value) ? "]" : "}"}${comma}`;
}

function asciiJson(value: Json): string {
  const json = canonicalJson(typeof value === "string" ? value.slice(0, MAX_ARGUMENTS_TEXT) : value);
  return json.replace(/[^ -~]/g, escapeCharacter);
}
