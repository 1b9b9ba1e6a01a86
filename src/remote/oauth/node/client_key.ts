import { createPrivateKey, type KeyObject } from "node:crypto";
import { readSmallFile } from "../../../os/files.ts";
import { Failure } from "../../../std/errors.ts";
import { decodeFile } from "../../../std/text.ts";

const MAX_KEY_FILE = 64 * 1024;
/** By curve, else by key type. They sign as ES256, ES384, ES512, RS256 and Ed25519. */
const ALGORITHMS: Readonly<Record<string, EcKeyImportParams | RsaHashedImportParams | Algorithm>> = {
  prime256v1: { name: "ECDSA", namedCurve: "P-256" },
  secp384r1: { name: "ECDSA", namedCurve: "P-384" },
  secp521r1: { name: "ECDSA", namedCurve: "P-521" },
  rsa: { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" },
  ed25519: { name: "Ed25519" },
};

/** Reads the private key with which a client signs its assertions (`private_key_jwt`). */
export async function readClientKey(path: string): Promise<CryptoKey> {
  const key = parseKey(decodeFile(readSmallFile(path, MAX_KEY_FILE), path));
  const algorithm = ALGORITHMS[key?.asymmetricKeyDetails?.namedCurve ?? key?.asymmetricKeyType ?? ""];
  if (!key || !algorithm) {
    throw new Failure(`Cannot use ${path}: it must hold an unencrypted RSA, ECDSA or Ed25519 private key, as PEM`);
  }
  const pkcs8 = new Uint8Array(key.export({ type: "pkcs8", format: "der" }));
  return await crypto.subtle.importKey("pkcs8", pkcs8, algorithm, false, ["sign"]);
}

function parseKey(pem: string): KeyObject | undefined {
  try {
    // With no passphrase at all, OpenSSL would ask for one on the terminal.
    return createPrivateKey({ key: pem, passphrase: "" });
  } catch {
    return undefined;
  }
}
