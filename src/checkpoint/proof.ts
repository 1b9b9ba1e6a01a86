import type { Hashing } from "../std/hashing.ts";
import { isCount, isList, isObject, type Json } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import { encode, printableLines } from "../std/text.ts";
import { checkEvidence } from "../log/chain_key.ts";
import { openCheckpoint, ProofError, type SignedCheckpoint } from "./checkpoint.ts";
import { isHashList } from "./frontier.ts";
import { type Entry, isFault, parseLine } from "../log/line.ts";
import { type Inclusion, rootFrom, type TreeHash } from "./merkle.ts";
import { checkDisclosures, type Disclosure, type ProvedContent } from "./proof_content.ts";
import type { VerifierKey } from "./signed_note.ts";

/** The keys of each version. A proof with no content stays version 1, which every release checks. */
const KEYS_BY_VERSION: ReadonlyMap<Json | undefined, string> = new Map([
  [1, "auditProof,checkpoint,rows"],
  [2, "auditProof,checkpoint,content,rows"],
]);

interface ProvedRow extends Inclusion {
  /** The leaf: the row's line without its line end. */
  readonly line: string;
}

/** Some rows of a log, and all that is needed to see that a checkpoint covers them. */
export interface Proof {
  readonly checkpoint: string;
  readonly rows: readonly ProvedRow[];
  readonly content?: readonly Disclosure[];
}

export function proofText({ checkpoint, rows, content }: Proof): string {
  const ordered = rows.map(({ index, line, path }) => ({ index, line, path }));
  const json = JSON.stringify({ auditProof: content ? 2 : 1, checkpoint, rows: ordered, content }, null, 2);
  // A proof may be shown in a terminal. The escapes leave its values as they are.
  return `${printableLines(json)}\n`;
}

/** Tells a proof from a log by the start of its text. The key stays first if a tool sorts the keys. */
export function startsLikeProof(start: string): boolean {
  return /^\s*\{\s*"auditProof"/.test(start);
}

function bad(cause: string): ProofError {
  return new ProofError("bad_proof", cause);
}

/** A key that we do not check must not pass for proved. */
function hasKeys(value: Json | undefined, keys: string | undefined): value is Readonly<Record<string, Json>> {
  return isObject(value) && Object.keys(value).sort().join() === keys;
}

function parseProof(text: string): Proof {
  const parsed = parseJson(text);
  if (!parsed.ok || parsed.repeats || !isObject(parsed.value)) {
    throw bad("the proof is not a JSON object with distinct keys");
  }
  const { auditProof, checkpoint, rows, content } = parsed.value;
  const whole = hasKeys(parsed.value, KEYS_BY_VERSION.get(auditProof));
  if (!whole && typeof auditProof === "number" && auditProof > 1) {
    throw bad("the proof is damaged, or was written by a newer version of this program");
  }
  if (!whole || typeof checkpoint !== "string" || !isList(rows) || rows.length === 0) throw bad("the proof is damaged");
  let before = -1;
  const read = (row: Json): ProvedRow => {
    const { index, line, path } = hasKeys(row, "index,line,path") ? row : {};
    if (!isCount(index) || index <= before || typeof line !== "string" || !line.isWellFormed() || !isHashList(path)) {
      throw bad("the proof is damaged");
    }
    return { index: before = index, line, path };
  };
  return { checkpoint, rows: rows.map(read), content: content === undefined ? undefined : parseDisclosures(content) };
}

function parseDisclosures(content: Json): Disclosure[] {
  if (!isList(content)) throw bad("the proof is damaged");
  return content.map((item) => {
    const { salt, text } = hasKeys(item, "salt,text") ? item : {};
    if (typeof salt !== "string" || typeof text !== "string") throw bad("the proof is damaged");
    return { salt, text };
  });
}

interface CheckedProof {
  readonly checkpoint: SignedCheckpoint;
  /** Each with its number in the log, from 1. */
  readonly rows: readonly { readonly number: number; readonly entry: Entry }[];
  readonly content: readonly ProvedContent[] | undefined;
}

/** Needs neither the log nor its secret. Throws a `ProofError`. */
export async function checkProof(
  text: string,
  keys: readonly VerifierKey[],
  hashes: { readonly hashing: Hashing; readonly treeHash: TreeHash },
): Promise<CheckedProof> {
  const proof = parseProof(text);
  const checkpoint = await openCheckpoint(proof.checkpoint, "its checkpoint", keys);
  const rows = [];
  for (const row of proof.rows) {
    const number = row.index + 1, leaf = encode(row.line);
    if (rootFrom(hashes.treeHash, leaf, row, checkpoint.rows) !== checkpoint.root) {
      throw bad(`row ${number} is not in the log that the checkpoint signs: it or its proof was changed`);
    }
    const entry = parseLine(leaf);
    const fault = entry && (isFault(entry) ? entry : await checkEvidence(entry, hashes.hashing));
    if (!entry || isFault(entry) || fault) throw bad(`row ${number} is not valid: ${fault?.cause ?? "it is blank"}`);
    rows.push({ number, entry });
  }
  return { checkpoint, rows, content: proof.content && await checkDisclosures(proof.content, rows, hashes.hashing) };
}
