import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { systemCause } from "../os/errors.ts";
import { createPrivateFile, makePrivateFolder, readSmallFile } from "../os/files.ts";
import { Failure } from "../std/errors.ts";
import { decodeFile } from "../std/text.ts";
import type { Home } from "./home.ts";

const MAX_IDENTITY_FILE = 1024 * 1024;
const IDENTITY_HINT = "an identity file has lines that start with AGE-SECRET-KEY-, as age-keygen writes them";

function contentKeyPath(home: Home): string {
  return home.key("content-key");
}

interface ContentKey {
  readonly path: string;
  readonly created: boolean;
  /** The `age1…` text for `content.recipients`. */
  readonly recipient: string;
}

/** Makes the home's age identity unless it has one, in the format of `age-keygen`. */
export async function makeContentKey(home: Home): Promise<ContentKey> {
  const { generateX25519Identity, identityToRecipient } = await import("age-encryption");
  const path = contentKeyPath(home), fresh = await generateX25519Identity();
  const text = `# public key: ${await identityToRecipient(fresh)}\n${fresh}\n`;
  let created: boolean;
  try {
    makePrivateFolder(dirname(path));
    created = createPrivateFile(path, text);
  } catch (error) {
    throw new Failure(`Cannot make ${path}: ${systemCause(error)}`);
  }
  const [identity = fresh] = created ? [] : await readIdentityFile(path);
  return { path, created, recipient: await identityToRecipient(identity) };
}

/** The identities in the files of `--identity`, else the home's. Empty if there are none. */
export async function findIdentities(files: readonly string[], home: Home | undefined): Promise<string[]> {
  const own = home && existsSync(contentKeyPath(home)) ? [contentKeyPath(home)] : [];
  return (await Promise.all((files.length > 0 ? files : own).map(readIdentityFile))).flat();
}

/** No message quotes the file, or a path that is itself a key. */
async function readIdentityFile(path: string): Promise<string[]> {
  if (/^\s*AGE-SECRET-KEY-/i.test(path)) {
    throw new Failure("Cannot use --identity: it takes the path of a file, not the key itself");
  }
  const refuse = (cause: string, hint = IDENTITY_HINT): Failure =>
    new Failure(`Cannot use the identity file ${path}: ${cause}`, { hint });
  const bytes = readSmallFile(path, MAX_IDENTITY_FILE);
  if (/^(age-encryption\.org\/|-----BEGIN AGE)/.test(String.fromCharCode(...bytes.subarray(0, 20)))) {
    throw refuse("it is encrypted", "let age decrypt it: --identity <(age -d FILE)");
  }
  const { identityToRecipient } = await import("age-encryption");
  const identities: string[] = [];
  for (const [index, text] of decodeFile(bytes, path).split("\n").entries()) {
    const line = text.trim();
    if (line === "" || line.startsWith("#")) continue;
    await identityToRecipient(line).catch(() => {
      const what = line.startsWith("age1") ? "a recipient, which cannot decrypt" : "not an age identity";
      throw refuse(`line ${index + 1} is ${what}`);
    });
    identities.push(line);
  }
  if (identities.length === 0) throw refuse("it holds no identity");
  return identities;
}
