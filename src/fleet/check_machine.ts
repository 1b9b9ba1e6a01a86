import type { Hashing } from "../std/hashing.ts";
import { causeOf, decodeLossy } from "../std/text.ts";
import { openCheckpoint, ProofError } from "../checkpoint/checkpoint.ts";
import { leafOf, type TreeHash } from "../checkpoint/merkle.ts";
import { checkProof, proofText } from "../checkpoint/proof.ts";
import { VerifierKey } from "../checkpoint/signed_note.ts";
import { isFault, parseLine } from "../log/line.ts";
import { readCoverage } from "./coverage.ts";
import type { MachineFlag, MachineState } from "./machine_flags.ts";

/** What the store holds of one machine that its key can vouch for. All of it came from the machine, unchecked. */
export interface SignedFacts {
  readonly keys: readonly string[];
  /** For each log that has one, the checkpoint that covers most rows. */
  readonly checkpoints: readonly { readonly log: string; readonly note: string }[];
  readonly coverage?: {
    /** Null if the line is too long to be a coverage row of ours. */
    readonly line: Uint8Array | null;
    /** A `CoverageProof` in JSON. */
    readonly proof: string | null;
    /** Whether the row arrived so recently that its proof may still be on the way. */
    readonly fresh: boolean;
  };
}

/** A proof of one row, without the row, which the store has already. */
export interface CoverageProof {
  readonly checkpoint: string;
  readonly index: number;
  readonly path: readonly string[];
}

export interface CheckedFacts {
  readonly coverage: MachineState["coverage"];
  readonly flags: readonly MachineFlag[];
}

interface Hashes {
  readonly hashing: Hashing;
  readonly treeHash: TreeHash;
}

/** Leaves out any text that is no key: a host can register anything. */
export async function parseKeys(texts: readonly string[]): Promise<VerifierKey[]> {
  return (await Promise.all(texts.map((text) => VerifierKey.parse(text).catch(() => [])))).flat();
}

/** Checks a machine's checkpoints and coverage row against its registered keys. Bad data gives a flag, not an error. */
export async function checkMachine(facts: SignedFacts, hashes: Hashes): Promise<CheckedFacts> {
  const keys = await parseKeys(facts.keys);
  const flags: MachineFlag[] = [];
  const unverified = (detail: string): void => void flags.push({ kind: "unverified", detail });
  if (keys.length === 0) unverified("it has registered no key");
  for (const { log, note } of keys.length > 0 ? facts.checkpoints : []) {
    await openCheckpoint(note, `the checkpoint of ${log}`, keys).catch((error) => {
      const otherKey = error instanceof ProofError && error.code === "wrong_key";
      flags.push({ kind: otherKey ? "key_changed" : "unverified", detail: causeOf(error) });
    });
  }
  if (!facts.coverage) return { coverage: null, flags };
  const { line, proof, fresh } = facts.coverage;
  const entry = line && parseLine(line);
  const report = entry && !isFault(entry) ? readCoverage(entry) : undefined;
  if (!line || !report) {
    unverified("its latest coverage row cannot be read");
    return { coverage: null, flags };
  }
  const verified = proof !== null && await proves(proof, line, keys, hashes);
  if (!verified && proof !== null) unverified("its key did not sign the coverage row that the store holds");
  if (proof === null && !fresh) unverified("its latest coverage row has come without a proof");
  return { coverage: { ...report, verified }, flags };
}

async function proves(json: string, line: Uint8Array, keys: readonly VerifierKey[], hashes: Hashes): Promise<boolean> {
  try {
    const { checkpoint, index, path }: CoverageProof = JSON.parse(json);
    await checkProof(proofText({ checkpoint, rows: [{ index, path, line: decodeLossy(leafOf(line)) }] }), keys, hashes);
    return true;
  } catch {
    return false;
  }
}
