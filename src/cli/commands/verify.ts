import { compactJson, type JsonObject } from "../../bytes/json.ts";
import { decodeFile, printable } from "../../bytes/text.ts";
import type { VerifierKey } from "../../log/note.ts";
import { readSmallFile } from "../../os/files.ts";
import { MAX_CHECKPOINT } from "../../os/log_source.ts";
import type { Arguments } from "../arguments.ts";
import { findSignerKey, readVerifierKeys } from "../checkpoint_key.ts";
import { Failure, UsageError } from "../errors.ts";
import { Home } from "../home.ts";
import { findSources } from "../log_sources.ts";
import { withProgress } from "../progress.ts";
import { SecretSource } from "../secrets.ts";
import { print } from "../terminal.ts";
import { verify } from "../verification.ts";
import type { Trust } from "../verification_types.ts";
import { describe } from "../verify_text.ts";

export async function run(args: Arguments): Promise<number> {
  const trust = await readTrust(args);
  const sources = await findSources(args, args.operands);
  try {
    const single = ["head", "checkpoint"].find((flag) => args.has(flag));
    if (single && sources.length > 1) throw new UsageError(`--${single} belongs to one log`);
    let status = 0;
    for (const source of sources) {
      const { name } = source;
      const report = await verify(source, trust, {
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

async function readTrust(args: Arguments): Promise<Trust> {
  const head = args.text("head")?.toLowerCase();
  if (head !== undefined && !/^[0-9a-f]{64}$/.test(head)) throw new UsageError("--head must be 64 hex digits");
  // An auditor's own home or variables have nothing to do with the log in hand.
  const keyless = args.has("key") && !args.has("secret-file");
  if (head !== undefined && keyless) {
    throw new UsageError("--head needs the secret: with --key, pass --secret-file too");
  }
  const given = await readVerifierKeys(args, "key");
  const ownKeys = async (): Promise<VerifierKey[]> => {
    const key = await findSignerKey(Home.givenOrDefault(args));
    return key ? [key.verifier] : [];
  };
  let keys = given.length > 0 ? Promise.resolve(given) : undefined;
  if (args.has("checkpoint") && (await (keys ??= ownKeys())).length === 0) {
    throw new UsageError("--checkpoint needs --key");
  }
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
    approvals: args.has("mapping")
      ? await (await import("../approval_check.ts")).readApprovers(args.list("mapping"))
      : undefined,
    mayBeProof: (name) =>
      args.operands.includes(name) &&
      (args.has("key") ? !/\.(?:jsonl|ndjson|log)$/i.test(name) : /\.json$/i.test(name)),
    skipArchived: args.has("skip-archived"),
  };
}

function readSecrets(args: Arguments): Uint8Array[] {
  const secrets = SecretSource.forReading(args)?.spellings();
  if (secrets) return secrets;
  throw new Failure("Cannot verify: there is no secret", {
    hint: "pass --secret-file, or set WARLOG_HMAC_SECRET; or pass the log's verifier key as --key",
  });
}
