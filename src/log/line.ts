import { base64ToText, textToBase64 } from "../bytes/encodings.ts";
import { canonicalJson, isObject, type Json, type JsonObject, textMember } from "../bytes/json.ts";
import { parseJson } from "../bytes/parse_json.ts";
import { decode, escapeCharacter, quote } from "../bytes/text.ts";
import type { UnsignedRow } from "./row.ts";

/** The most bytes that a reader takes for one line. */
export const MAX_LINE = 64 * 1024 * 1024;

/** One line of a log, read but not yet verified. */
export interface Entry {
  readonly row: JsonObject;
  readonly tenantId: string;
  /** The text that the signature covers. `row` is known to equal it. */
  readonly canonical: string;
  /** Canonical JSON, where the line has evidence. */
  readonly evidence: string | undefined;
  readonly prevHash: string;
  readonly signature: string;
}

export type FaultCode =
  | "empty"
  | "malformed"
  | "row_mismatch"
  | "evidence_mismatch"
  | "wrong_secret"
  | "missing_start"
  | "broken_link"
  | "bad_signature"
  | "other_tenant"
  | "head_missing";

export interface Fault {
  readonly code: FaultCode;
  readonly cause: string;
}

const HEX_64 = /^[0-9a-f]{64}$/;
/** Some readers cut lines at these, so they are escaped in the line. The signed bytes keep them as they are. */
const SEPARATORS = /[\u0085\u2028\u2029]/g;
const NOT_ASCII = /[\u0080-\uffff]/;

const OPENING = '{"canonicalBytes":"';
const BEFORE_EVIDENCE = '","canonicalizationFormat":"v1","evidence":';
const BEFORE_PREVIOUS = ',"prevHash":"';
const BEFORE_ROW = '","row":';
const BEFORE_SIGNATURE = ',"signature":"';
const CLOSING = '"}\n';

const LINE_KEYS = ["canonicalBytes", "canonicalizationFormat", "evidence", "prevHash", "row", "signature"];
const SIGNED_ROW_KEYS = ["specVersion", "payload", "attestation"];
const ATTESTATION_KEYS = ["prevRowHash", "signatureValue", "algorithm", "canonicalizationFormat", "keyId"];

function escapeSeparators(text: string): string {
  return NOT_ASCII.test(text) ? text.replace(SEPARATORS, escapeCharacter) : text;
}

/** The line that we write, with its LF. */
export function formatLine({ row, evidence }: UnsignedRow, prevHash: string, signature: string): string {
  return OPENING + textToBase64(row) + BEFORE_EVIDENCE + escapeSeparators(evidence) + BEFORE_PREVIOUS + prevHash +
    BEFORE_ROW + escapeSeparators(row) + BEFORE_SIGNATURE + signature + CLOSING;
}

/** Reads a line of ours, of Warlog's proxy, or a `SignedAuditRow`. Undefined for a blank line. */
export function parseLine(bytes: Uint8Array): Entry | Fault | undefined {
  let text: string;
  try {
    text = decode(bytes);
  } catch {
    return malformed("the line is not UTF-8");
  }
  // Trimming also takes off a CR and a byte order mark.
  return parseOwnLine(text) ?? (text.trim() === "" ? undefined : parseAnyLine(text.trim()));
}

export function isFault(parsed: Entry | Fault): parsed is Fault {
  return "cause" in parsed;
}

/** Whether the bytes after a log's last LF are what a cut-off write leaves: an object that never closes, or zeros. */
export function isTorn(bytes: Uint8Array): boolean {
  if (bytes[0] !== 0x7b && bytes[0] !== 0) return false;
  let depth = 0, inString = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === 0x22) inString = !inString;
    else if (inString) at += byte === 0x5c ? 1 : 0;
    else if (byte === 0x7b) depth++;
    else if (byte === 0x7d && --depth === 0) return false;
  }
  return true;
}

/** The quick way: cut the line where `formatLine` would have joined it, and accept only if that gives the line again. */
function parseOwnLine(text: string): Entry | undefined {
  if (!text.startsWith(OPENING)) return undefined;
  try {
    const endOfBase64 = text.indexOf('"', OPENING.length);
    const canonical = base64ToText(text.slice(OPENING.length, endOfBase64));
    const signatureAt = text.length - CLOSING.length - 64;
    const previousAt = signatureAt - BEFORE_SIGNATURE.length - canonical.length - BEFORE_ROW.length - 64;
    const evidence = text.slice(endOfBase64 + BEFORE_EVIDENCE.length, previousAt - BEFORE_PREVIOUS.length);
    const prevHash = text.slice(previousAt, previousAt + 64);
    const signature = text.slice(signatureAt, signatureAt + 64);
    if (evidence.includes("\\u") || formatLine({ row: canonical, evidence }, prevHash, signature) !== text) {
      return undefined;
    }
    const entry = toEntry(JSON.parse(canonical), canonical, evidence, prevHash, signature);
    return isFault(entry) ? undefined : entry;
  } catch {
    return undefined;
  }
}

function parseAnyLine(text: string): Entry | Fault {
  const parsed = parseJson(text);
  if (!parsed.ok || !isObject(parsed.value)) return malformed("the line is not a JSON object");
  if (parsed.repeats) return malformed("a key appears twice in one object");
  const line = parsed.value;
  if (isObject(line.attestation)) return parseSignedRow(line, line.attestation);
  const { row = null, evidence, canonicalBytes } = line;
  const canonical = canonicalJson(row);
  const entry = toEntry(
    row,
    canonical,
    evidence === undefined ? undefined : canonicalJson(evidence),
    line.prevHash,
    line.signature,
  );
  if (isFault(entry)) return entry;
  if (canonicalBytes !== undefined && canonicalBytes !== textToBase64(canonical)) {
    return { code: "row_mismatch", cause: "the row differs from the bytes that were signed" };
  }
  return unknownKey(line, LINE_KEYS) ?? unsupported(line, "canonicalizationFormat", "v1") ?? entry;
}

function parseSignedRow(line: JsonObject, attestation: JsonObject): Entry | Fault {
  const row = line.payload ?? null;
  return unknownKey(line, SIGNED_ROW_KEYS) ?? unknownKey(attestation, ATTESTATION_KEYS) ??
    unsupported(attestation, "algorithm", "HMAC-SHA256") ?? unsupported(attestation, "canonicalizationFormat", "v1") ??
    toEntry(row, canonicalJson(row), undefined, attestation.prevRowHash, attestation.signatureValue);
}

function toEntry(
  row: Json,
  canonical: string,
  evidence: string | undefined,
  prevHash: unknown,
  signature: unknown,
): Entry | Fault {
  const tenantId = textMember(row, "tenantId");
  if (!isObject(row) || tenantId === undefined) return malformed("the line holds no audit row");
  if (typeof prevHash !== "string" || !HEX_64.test(prevHash)) {
    return malformed("the previous hash is not 64 hex digits");
  }
  if (typeof signature !== "string" || !HEX_64.test(signature)) return malformed("the signature is not 64 hex digits");
  return { row, tenantId, canonical, evidence, prevHash, signature };
}

/** No signature covers such a key, so a reader must not take it as verified. */
function unknownKey(object: JsonObject, known: readonly string[]): Fault | undefined {
  const key = Object.keys(object).find((name) => !known.includes(name));
  return key === undefined ? undefined : malformed(`the line has an unknown key ${quote(key)}`);
}

function unsupported(object: JsonObject, key: string, only: string): Fault | undefined {
  return object[key] === undefined || object[key] === only ? undefined : malformed(`${key} is not "${only}"`);
}

export function malformed(cause: string): Fault {
  return { code: "malformed", cause };
}
