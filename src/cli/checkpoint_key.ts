import { existsSync } from "node:fs";
import { causeOf, decodeFile } from "../bytes/text.ts";
import { SignerKey, VerifierKey } from "../log/note.ts";
import { readSmallFile } from "../os/files.ts";
import { NAME } from "../version.ts";
import { Failure, UsageError } from "./errors.ts";
import type { Home } from "./home.ts";
import { type SecretName, SecretSource } from "./secrets.ts";

export const CHECKPOINT_KEY: SecretName = { variable: "WARLOG_CHECKPOINT_KEY", keyFile: "checkpoint-key" };

const MAX_KEY_FILE = 4096;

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

/** The value of a flag: a verifier key, or a file that holds one. */
export async function readVerifierKey(flag: string, value: string): Promise<VerifierKey> {
  try {
    const inline = /\+[^+]*\+|PRIVATE KEY/.test(value) && !existsSync(value);
    return await VerifierKey.parse(inline ? value : decodeFile(readSmallFile(value, MAX_KEY_FILE), value));
  } catch (error) {
    throw new UsageError(`Cannot use --${flag}: ${causeOf(error)}`);
  }
}
