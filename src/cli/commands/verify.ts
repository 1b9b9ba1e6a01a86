import { compactJson, type JsonObject } from "../../std/json.ts";
import { decodeFile, printable } from "../../std/text.ts";
import type { VerifierKey } from "../../checkpoint/signed_note.ts";
import { readSmallFile } from "../../os/files.ts";
import { MAX_CHECKPOINT } from "../../log/node/source.ts";
import type { Arguments } from "../arguments.ts";
import { findSignerKey, readVerifierKeys } from "../../home/checkpoint_key.ts";
import { Failure, UsageError } from "../../std/errors.ts";
import { findSources } from "../log_sources.ts";
import { withProgress } from "../print/progress.ts";
import { print } from "../terminal.ts";
import { verify } from "../../verify/node/verify.ts";
import { nodeHashing } from "../../os/hashing.ts";
import { ChainCheck } from "../../query/chain_check.ts";
import { type MachineLog, type Trust, withMachineKeys } from "../../verify/report.ts";
import { describe } from "../print/verify.ts";
import { findHome, findSecret } from "../home_flags.ts";

export async function run(args: Arguments): Promise<number> {
  const trust = await readTrust(args);
  const sources = await findSources(args, args.operands);
  try {
    const single = ["head", "checkpoint"].find((flag) => args.has(flag));
    if (single && sources.length > 1) throw new UsageError(`--${single} belongs to one log`);
    let status = 0;
    for (const source of sources) {
      const { name } = source;
      const report = await verify(source, await trustFor(source, trust, args), {
        chunks: (chunks, start, size) => withProgress(chunks, size - start),
      });
      const lines = args.has("json")
        ? [compactJson({ log: name, ...report } as JsonObject)]
        : describe(name, report, args.has("checkpoint"));
      for (const line of lines) print(printable(line));
      if (!report.ok) status = 1;
    }
    return status;
  } finally {
    for (const source of sources) await source.close();
  }
}

/** A log in a store is checked by its machine's registered key alone, unless a secret is asked for or is known to fit. */
async function trustFor(source: MachineLog, trust: Trust, args: Arguments): Promise<Trust> {
  if (args.has("key")) return trust;
  const own = withMachineKeys(trust, source);
  if (args.has("secret-file") || args.has("head") || !(await source.keys?.())?.length) return own;
  const keys = { secrets: findSecret(args)?.spellings() ?? [], hashing: nodeHashing, otherSecrets: true };
  if ((await ChainCheck.open(source, keys)).hasSecret) return own;
  return { ...own, secrets: () => "no secret", needsCheckpoint: true };
}

async function readTrust(args: Arguments): Promise<Trust> {
  const head = args.text("head")?.toLowerCase();
  if (head !== undefined && !/^[0-9a-f]{64}$/.test(head)) throw new UsageError("--head must be 64 hex digits");
  // An auditor's own home or variables have nothing to do with the log in hand.
  const keyless = args.has("key") && !args.has("secret-file");
  if (head !== undefined && keyless) {
    throw new UsageError("--head needs the secret: with --key, pass --secret-file too");
  }
  const given = await readVerifierKeys(args.list("key"), "key");
  const ownKeys = async (): Promise<VerifierKey[]> => {
    const key = await findSignerKey(findHome(args));
    return key ? [key.verifier] : [];
  };
  let keys = given.length > 0 ? Promise.resolve(given) : undefined;
  if (args.has("checkpoint") && (await (keys ??= ownKeys())).length === 0) {
    throw new UsageError("--checkpoint needs --key");
  }
  const approverFiles = [...args.list("policy"), ...args.list("mapping")];
  let secrets: Uint8Array[] | undefined;
  return {
    secrets: () => keyless ? "no secret" : secrets ??= readSecrets(args),
    keys: () => keys ??= ownKeys(),
    needsCheckpoint: args.has("key") || args.has("checkpoint"),
    checkpoints: args.list("checkpoint").map((name) => ({
      name,
      text: decodeFile(readSmallFile(name, MAX_CHECKPOINT), name),
    })),
    head,
    approvals: approverFiles.length > 0 ? await readApprovers(approverFiles) : undefined,
    mayBeProof: (name) =>
      args.operands.includes(name) &&
      (args.has("key") ? !/\.(?:jsonl|ndjson|log)$/i.test(name) : /\.json$/i.test(name)),
    skipArchived: args.has("skip-archived"),
  };
}

function readSecrets(args: Arguments): Uint8Array[] {
  const secrets = findSecret(args)?.spellings();
  if (secrets) return secrets;
  throw new Failure("Cannot verify: there is no secret", {
    hint: "pass --secret-file, or set WARLOG_HMAC_SECRET; or pass the log's verifier key as --key",
  });
}

/** Gives a function that makes a new check of approvals for each log. */
async function readApprovers(paths: readonly string[]): Promise<Trust["approvals"]> {
  const versionsOf = await (await import("../../verify/node/policy_versions.ts")).readTrustedPolicies(paths);
  const { ApproverCheck } = await import("../../verify/approvals.ts");
  return (source) => new ApproverCheck(versionsOf(source));
}
