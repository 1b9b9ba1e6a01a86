import { existsSync } from "node:fs";
import { causeOf, decodeFile } from "../std/text.ts";
import { SignerKey, VerifierKey } from "../checkpoint/signed_note.ts";
import { readSmallFile } from "../os/files.ts";
import { NAME } from "../version.ts";
import { Failure, UsageError } from "../std/errors.ts";
import type { Home } from "./home.ts";
import { type SecretName, SecretSource } from "./secrets.ts";

export const CHECKPOINT_KEY: SecretName = { variable: "WARLOG_CHECKPOINT_KEY", keyFile: "checkpoint-key" };

const MAX_KEY_FILE = 1024 * 1024;

export const NO_KEY_HINT = `set WARLOG_CHECKPOINT_KEY_FILE, or run "${NAME} init" to add a key to the home`;

/** Undefined where checkpoints are not set up. */
export async function findSignerKey(home: Home | undefined): Promise<SignerKey | undefined> {
  const text = SecretSource.find(CHECKPOINT_KEY, home)?.text();
  try {
    return text === undefined ? undefined : await SignerKey.parse(text);
  } catch (error) {
    throw new Failure(`Cannot use the checkpoint key: ${causeOf(error)}`, {
      hint: "make one with: openssl genpkey -algorithm ed25519 -out FILE",
    });
  }
}

/** Reads the values of `--<flag>`. Each is a verifier key, or a file with one on each line, where `#` starts a comment line. */
export async function readVerifierKeys(values: readonly string[], flag: string): Promise<VerifierKey[]> {
  const keysIn = (value: string): string[] => {
    if (!existsSync(value)) {
      if (/\+|PRIVATE KEY/.test(value)) return [value];
      throw new Error("it is neither a verifier key nor the path of a file");
    }
    const lines = decodeFile(readSmallFile(value, MAX_KEY_FILE), value).split("\n").filter((line) =>
      /^\s*[^\s#]/.test(line)
    );
    if (lines.length === 0) throw new Error(`${value} holds no key`);
    return lines;
  };
  try {
    const keys: VerifierKey[] = [];
    for (const text of values.flatMap(keysIn)) keys.push(await VerifierKey.parse(text));
    return keys;
  } catch (error) {
    throw new UsageError(`Cannot use --${flag}: ${causeOf(error)}`);
  }
}
