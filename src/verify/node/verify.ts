/**
 * Verifies logs and proofs, for the `verify` command and the status endpoint.
 *
 * `log_verification.ts` checks a log's chain, checkpoints and approvals in one pass, and can go on as the log grows.
 * `../report.ts` has the input (`Trust`) and the reports. `../approvals.ts` checks approvers' signatures.
 *
 * @module
 */
import { decodeFile, decodeLossy } from "../../std/text.ts";
import { signedValues } from "../../log/signed_values.ts";
import { ProofError } from "../../checkpoint/checkpoint.ts";
import { MAX_LINE } from "../../log/line.ts";
import { type LogSource, readRange } from "../../log/source.ts";
import { checkProof, startsLikeProof } from "../../checkpoint/proof.ts";
import { readSmallFile } from "../../os/files.ts";
import { nodeHashing, treeHash } from "../../os/hashing.ts";
import { FileLogSource } from "../../log/node/source.ts";
import { LogVerification } from "./log_verification.ts";
import {
  describeCheckpoint,
  failureOf,
  type ProofReport,
  type ReadHooks,
  type Trust,
  type VerifyReport,
} from "../report.ts";

/** Verifies a log, or a proof made by `prove`. */
export async function verify(source: LogSource, trust: Trust, hooks?: ReadHooks): Promise<VerifyReport> {
  if (await isProof(source)) return await verifyProof(source.name, trust).catch(failureOf);
  return await new LogVerification(source, trust).advance(hooks);
}

async function isProof(source: LogSource): Promise<boolean> {
  try {
    return source instanceof FileLogSource &&
      startsLikeProof(decodeLossy(await readRange(source, 0, 256)));
  } catch {
    // Reading it as a log will say why.
    return false;
  }
}

async function verifyProof(path: string, trust: Trust): Promise<ProofReport> {
  if (!trust.mayBeProof(path)) {
    throw new ProofError(
      "bad_proof",
      "it holds a proof and not a log; to check a proof, name it *.json and pass --key",
    );
  }
  if (trust.head !== undefined || trust.checkpoints.length > 0) {
    throw new ProofError("bad_proof", "it is a proof, which cannot be held against --head or --checkpoint");
  }
  const keys = await trust.keys();
  if (keys.length === 0) throw new ProofError("wrong_key", "it is a proof; pass the log's verifier key as --key");
  const text = decodeFile(readSmallFile(path, MAX_LINE), path);
  const { checkpoint, rows, content } = await checkProof(text, keys, { hashing: nodeHashing, treeHash });
  const approvals = trust.approvals?.();
  for (const { entry } of rows) await approvals?.check(entry, null);
  const proved = rows.map(({ number, entry }) => ({ number, ...signedValues(entry) }));
  return {
    ok: true,
    kind: "proof",
    rows: rows.length,
    checkpoint: describeCheckpoint(checkpoint),
    approvals: approvals?.report ?? null,
    proved,
    content,
  };
}
