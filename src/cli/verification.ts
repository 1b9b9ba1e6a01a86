import type { Json } from "../bytes/json.ts";
import { causeOf, decodeFile } from "../bytes/text.ts";
import { signedValues } from "../log/calls/signed_values.ts";
import { openCheckpoint, Refutation, type RefutationCode, type SignedCheckpoint } from "../log/checkpoint.ts";
import { CheckpointCheck, treeAfter } from "../log/checkpoint_check.ts";
import { type Entry, type FaultCode, MAX_LINE } from "../log/line.ts";
import { type LogSource, MissingSegment, readRange } from "../log/log_source.ts";
import type { VerifierKey } from "../log/note.ts";
import { checkProof, startsLikeProof } from "../log/proof.ts";
import { ChainVerifier, type Verified, verifyChain } from "../log/verifier.ts";
import { readSmallFile } from "../os/files.ts";
import { nodeHashing } from "../os/hashing.ts";
import { FileLogSource } from "../os/log_source.ts";
import { treeHash } from "../os/tree_hash.ts";
import { withProgress } from "./progress.ts";

export interface ApprovalsReport {
  /** How many signed decisions held. */
  readonly checked: number;
  /** How many of those were made under a mapping that was not given, so that the signer's level went unchecked. */
  readonly underOtherMapping: number;
}

export interface ApprovalCheck {
  readonly report: ApprovalsReport;
  /** Throws a `Refutation` if the row is a person's and does not hold. */
  check(entry: Entry, line: number | null): Promise<void> | undefined;
}

/** What a verification may lean on. */
export interface Trust {
  /** Throws if a secret is needed and there is none. */
  secrets(): readonly Uint8Array[] | "no secret";
  keys(): Promise<readonly VerifierKey[]>;
  /** False if nobody asked for a checkpoint. The log's own is then checked only if our key signed it. */
  readonly needsCheckpoint: boolean;
  /** In place of the log's own. */
  readonly checkpoints: readonly { readonly name: string; readonly text: string }[];
  readonly head: string | undefined;
  readonly approvals: (() => ApprovalCheck) | undefined;
  readonly skipArchived: boolean;
  /** A proof that was put in a log's place must not pass for that log. */
  mayBeProof(name: string): boolean;
}

interface CheckpointReport {
  readonly origin: string;
  readonly rows: number;
  readonly root: string;
  /** The name and id of the key that signed it. */
  readonly key: string;
}

export interface LogReport extends Verified {
  readonly kind: "log";
  /** Whether each row's HMAC was checked. If not, only the rows under the checkpoint are verified. */
  readonly hmac: boolean;
  /** The largest that was checked, and how many rows follow it. */
  readonly checkpoint: (CheckpointReport & { readonly laterRows: number }) | null;
  readonly approvals: ApprovalsReport | null;
  /** The archived segments that were passed over. */
  readonly skipped: string | null;
}

export interface ProofReport {
  readonly ok: true;
  readonly kind: "proof";
  readonly rows: number;
  readonly checkpoint: CheckpointReport;
  readonly approvals: ApprovalsReport | null;
  /** `number` counts from 1 in the whole log. */
  readonly proved: readonly { readonly number: number; readonly row: Json; readonly evidence: Json }[];
}

export interface FailureReport {
  readonly ok: false;
  readonly code: FaultCode | RefutationCode | "missing_segment" | "alarm" | "unreadable";
  readonly cause: string;
  /** Counted through all segments that were read. */
  readonly line: number | null;
  /** How many rows verified by their HMAC before the fault. */
  readonly rows: number;
  /** Where that line is, in a log that was rotated. */
  readonly at?: { readonly path: string; readonly line: number };
}

export type Report = LogReport | ProofReport | FailureReport;

/** Verifies a log, or a proof made by `prove`. */
export async function verify(source: LogSource, trust: Trust): Promise<Report> {
  const proof = await isProof(source);
  const secrets = proof ? "no secret" : trust.secrets();
  const skipped = { end: 0 };
  let report: Report;
  try {
    report = proof ? await verifyProof(source.name, trust) : await verifyRows(source, secrets, trust, skipped);
  } catch (error) {
    const code = error instanceof Refutation
      ? error.code
      : error instanceof MissingSegment
      ? "missing_segment"
      : "unreadable";
    report = { ok: false, code, cause: causeOf(error), line: error instanceof Refutation ? error.line : null, rows: 0 };
  }
  if (report.ok || report.line === null || !(source instanceof FileLogSource)) return report;
  return { ...report, at: await source.locate(report.line, skipped.end).catch(() => undefined) };
}

async function isProof(source: LogSource): Promise<boolean> {
  try {
    return source instanceof FileLogSource &&
      startsLikeProof(new TextDecoder().decode(await readRange(source, 0, 256)));
  } catch {
    // Reading it as a log will say why.
    return false;
  }
}

async function verifyRows(
  source: LogSource,
  secrets: readonly Uint8Array[] | "no secret",
  trust: Trust,
  skipped: { end: number },
): Promise<LogReport | FailureReport> {
  const checkpoints = await findCheckpoints(source, trust);
  const missing = await source.missing();
  const gap = trust.skipArchived && missing[0]?.start === 0 ? missing[0] : undefined;
  const unskipped = missing.find((other) => other !== gap);
  if (unskipped) throw unskipped;
  const start = skipped.end = gap?.end ?? 0;
  const tree = checkpoints.length === 0 ? undefined : await treeAfter(source, gap, treeHash).catch((error) => {
    if (trust.needsCheckpoint || !(error instanceof Refutation)) throw error;
  });
  const archivedRows = tree?.size ?? 0;
  const covering = tree ? new CheckpointCheck(checkpoints, tree) : undefined;
  const approvals = trust.approvals?.();

  const chain = new ChainVerifier(secrets, nodeHashing, gap && {});
  const chunks = withProgress(source.stream(start), await source.size() - start);
  const verdict = await verifyChain(chunks, chain, trust.head, (entry, bytes, line) => {
    covering?.push(bytes);
    return approvals?.check(entry, line);
  });
  const hmac = secrets !== "no secret";
  if (verdict.ok || verdict.code === "empty") covering?.finish();
  if (!verdict.ok) return { ...verdict, rows: hmac ? verdict.rows : 0 };
  const alarm = await source.alarm?.();
  if (alarm !== undefined) return { ok: false, code: "alarm", cause: alarm, line: null, rows: hmac ? verdict.rows : 0 };
  const largest = tree && checkpoints.reduce((one, other) => other.rows > one.rows ? other : one);
  const checkpoint = largest ? { ...describe(largest), laterRows: archivedRows + verdict.rows - largest.rows } : null;
  return {
    ...verdict,
    kind: "log",
    hmac,
    checkpoint,
    approvals: approvals?.report ?? null,
    skipped: gap?.segment ?? null,
  };
}

async function findCheckpoints(source: LogSource, trust: Trust): Promise<SignedCheckpoint[]> {
  const own = trust.checkpoints.length === 0 ? await source.checkpoint() : undefined;
  const saved = own === undefined ? trust.checkpoints : [{ name: "its checkpoint", text: own }];
  if (saved.length === 0) {
    // Says so first if there is no log.
    await source.size();
    if (!trust.needsCheckpoint) return [];
    throw new Refutation("no_checkpoint", "it has no checkpoint beside it; pass one as --checkpoint");
  }
  const keys = await trust.keys();
  try {
    return await Promise.all(saved.map(({ name, text }) => openCheckpoint(text, name, keys)));
  } catch (error) {
    const foreign = keys.length === 0 || (error instanceof Refutation && error.code === "wrong_key");
    if (foreign && !trust.needsCheckpoint) return [];
    throw error;
  }
}

async function verifyProof(path: string, trust: Trust): Promise<ProofReport> {
  if (!trust.mayBeProof(path)) {
    throw new Refutation(
      "bad_proof",
      "it holds a proof and not a log; to check a proof, name it *.json and pass --key",
    );
  }
  if (trust.head !== undefined || trust.checkpoints.length > 0) {
    throw new Refutation("bad_proof", "it is a proof, which cannot be held against --head or --checkpoint");
  }
  const keys = await trust.keys();
  if (keys.length === 0) throw new Refutation("wrong_key", "it is a proof; pass the log's verifier key as --key");
  const text = decodeFile(readSmallFile(path, MAX_LINE), path);
  const { checkpoint, rows } = await checkProof(text, keys, { hashing: nodeHashing, treeHash });
  const approvals = trust.approvals?.();
  for (const { entry } of rows) await approvals?.check(entry, null);
  const proved = rows.map(({ number, entry }) => ({ number, ...signedValues(entry) }));
  return {
    ok: true,
    kind: "proof",
    rows: rows.length,
    checkpoint: describe(checkpoint),
    approvals: approvals?.report ?? null,
    proved,
  };
}

function describe({ origin, rows, root, signer }: SignedCheckpoint): CheckpointReport {
  return { origin, rows, root, key: signer.label };
}
