import { BY_LABEL, type Detector, DETECTORS } from "./kinds.ts";

/** Where a secret lies in a text. It never holds the secret itself. */
export interface Finding {
  readonly kind: string;
  readonly start: number;
  readonly end: number;
}

interface Anchor {
  readonly text: string;
  readonly detector: Detector;
}

/** No secret is shorter, with its anchor. */
const MIN_LENGTH = 10;
/** How much of the end of an object's key may be a secret's label. */
const MAX_LABEL = 24;
const LABEL_END = /(?:key|token|secret|passw(?:or)?d)$/i;
/** A word also starts after `\n` or `\u003d` in nested JSON, `%3D` in a URL, and a terminal's colour code. */
const ESCAPE_END = /(?:\\[nrt]|\\u[\da-f]{4}|%[\da-f]{2}|\[[\d;]*m)$/i;

/** Mixes a character into a hash that depends on the last three alone, and not on their case. */
const roll = (hash: number, code: number): number => (hash << 5 | code & 31) & 0x7fff;

/** For the hash of an anchor's first three characters, 1 + its place in `GROUPS`. */
const GROUP_OF_HASH = new Uint8Array(0x8000);
const GROUPS: Anchor[][] = [];
for (const detector of DETECTORS) {
  for (const text of detector.anchors) {
    const hash = [0, 1, 2].reduce((hash, at) => roll(hash, text.charCodeAt(at)), 0);
    GROUPS[(GROUP_OF_HASH[hash] ||= GROUPS.push([])) - 1]?.push({ text, detector });
  }
}

/** The secrets in a text, in order and without overlap. `key` is the object key whose value the text is. */
export function findSecrets(text: string, key = ""): Finding[] {
  if (!LABEL_END.test(key.slice(-MAX_LABEL))) return find(text);
  const label = `${key.slice(-MAX_LABEL)}=`;
  return find(label + text).filter(({ end }) => end > label.length)
    .map(({ kind, start, end }) => ({ kind, start: Math.max(0, start - label.length), end: end - label.length }));
}

/** One pass that costs a table lookup for each character. Patterns run only where an anchor is. */
function find(text: string): Finding[] {
  const findings: Finding[] = [];
  if (text.length < MIN_LENGTH) return findings;
  for (let at = nextAnchor(text, 0); at >= 0;) {
    const finding = findAt(text, at);
    if (finding) findings.push(finding);
    at = nextAnchor(text, finding?.end ?? at + 1);
  }
  return findings;
}

/** The first place, at or after `from`, where an anchor may start; or -1. */
function nextAnchor(text: string, from: number): number {
  const groups = GROUP_OF_HASH, length = text.length;
  if (from + 3 > length) return -1;
  let hash = roll(roll(0, text.charCodeAt(from)), text.charCodeAt(from + 1));
  for (let at = from + 2; at < length; at++) {
    hash = (hash << 5 | text.charCodeAt(at) & 31) & 0x7fff;
    if (groups[hash] !== 0) return at - 2;
  }
  return -1;
}

function findAt(text: string, at: number): Finding | undefined {
  const hash = roll(roll(roll(0, text.charCodeAt(at)), text.charCodeAt(at + 1)), text.charCodeAt(at + 2));
  for (const anchor of GROUPS[(GROUP_OF_HASH[hash] ?? 0) - 1] ?? []) {
    const finding = hasAnchor(text, at, anchor.text) ? match(text, at, anchor.detector) : undefined;
    if (!finding) continue;
    // `Bearer eyJ…` and `API_KEY=sk-…` are named for the secret's own form, which may also reach further.
    const known = finding.start > at && isGeneric(anchor.detector) ? findAt(text, finding.start) : undefined;
    return known ? { kind: known.kind, start: finding.start, end: Math.max(known.end, finding.end) } : finding;
  }
  return undefined;
}

function isGeneric(detector: Detector): boolean {
  return detector.kind === "bearer-token" || detector.kind === "url-password" || BY_LABEL.includes(detector);
}

function hasAnchor(text: string, at: number, anchor: string): boolean {
  if (at + anchor.length > text.length) return false;
  for (let index = anchor.length - 1; index >= 0; index--) {
    if ((text.charCodeAt(at + index) | 0x20) !== (anchor.charCodeAt(index) | 0x20)) return false;
  }
  return true;
}

function match(text: string, at: number, { kind, pattern, startsWord, accepts, end }: Detector): Finding | undefined {
  if (startsWord && !isWordStart(text, at)) return undefined;
  pattern.lastIndex = at;
  const found = pattern.exec(text);
  if (!found) return undefined;
  const secret = found[1] ?? found[0], matchEnd = at + found[0].length;
  if (accepts && !accepts(secret)) return undefined;
  const secretEnd = end ? end(text, matchEnd) : matchEnd;
  return secretEnd === undefined ? undefined : { kind, start: matchEnd - secret.length, end: secretEnd };
}

function isWordStart(text: string, at: number): boolean {
  if (at === 0) return true;
  const code = text.charCodeAt(at - 1), lower = code | 0x20;
  // A hyphen starts a word only on a removed line of a diff.
  if (code === 0x2d) return at === 1 || text.charCodeAt(at - 2) <= 0x20;
  if (code === 0x5f) return false;
  const isAlphanumeric = (code >= 0x30 && code <= 0x39) || (lower >= 0x61 && lower <= 0x7a);
  return !isAlphanumeric || ESCAPE_END.test(text.slice(Math.max(0, at - 12), at));
}
