import type { Expectations } from "../fleet/machine_flags.ts";
import { readPolicyFile } from "../home/policy_files.ts";
import { sha256 } from "../os/hashing.ts";
import { UsageError } from "../std/errors.ts";
import { decodeFile } from "../std/text.ts";
import { VERSION } from "../version.ts";
import type { Arguments } from "./arguments.ts";

const SILENT_AFTER_MS = 15 * 60_000;

/** Reads the flags in `EXPECTATION_FLAGS`. */
export async function readExpectations(args: Arguments): Promise<Expectations> {
  const silentAfterMs = args.duration("silent-after") ?? SILENT_AFTER_MS;
  if (silentAfterMs === 0) throw new UsageError("--silent-after must be more than 0");
  const policyHashes: string[] = [];
  for (const path of args.list("expect-policy")) policyHashes.push(...await hashesOfPolicy(path));
  return {
    silentAfterMs,
    version: args.text("expect-version") ?? VERSION,
    builtin: args.has("expect-builtin"),
    ...policyHashes.length > 0 && { policyHashes },
  };
}

/** The file's own hash, and those that it has once a tool has changed its line ends or its byte order mark. */
async function hashesOfPolicy(path: string): Promise<string[]> {
  const { bytes } = await readPolicyFile(path, "admin");
  const plain = decodeFile(bytes, path).replaceAll("\r\n", "\n");
  const forms = [plain, plain.replaceAll("\n", "\r\n")].flatMap((text) => [text, `\ufeff${text}`]);
  return [bytes, ...forms].map(sha256);
}
