/** The line under `approvers` that names a passkey: `webauthn-v1 ORIGIN ALGORITHM CREDENTIAL_ID PUBLIC_KEY`. */

import { fromBase64, toBase64, toHex } from "./encodings.ts";

const PREFIX = "webauthn-v1";

/** For each algorithm, the one DER form of its SubjectPublicKeyInfo, in hex. RSA keys have 2048, 3072 or 4096 bits. */
const PUBLIC_KEYS = {
  es256: /^3059301306072a8648ce3d020106082a8648ce3d03010703420004.{128}$/,
  ed25519: /^302a300506032b6570032100.{64}$/,
  rs256:
    /^3082.{4}300d06092a864886f70d01010105000382.{4}003082.{4}0282(?:010100.{512}|018100.{768}|020100.{1024})0203010001$/,
} as const;

type PasskeyAlgorithm = keyof typeof PUBLIC_KEYS;

export interface Passkey {
  /** The only origin at which the passkey's signatures count, with its port. */
  readonly origin: string;
  readonly algorithm: PasskeyAlgorithm;
  /** In base64url. It tells a browser which passkey to use, and proves nothing. */
  readonly credentialId: string;
  /** The SubjectPublicKeyInfo in base64url. Two lines name the same passkey if this is equal. */
  readonly publicKey: string;
}

export function toBase64Url(bytes: Uint8Array): string {
  return toBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** Throws unless the text is exactly what `toBase64Url` gives for some bytes. */
export function fromBase64Url(text: string): Uint8Array<ArrayBuffer> {
  const bytes = /^[\w-]*$/.test(text) && text.length % 4 !== 1 &&
    fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"));
  if (!bytes || toBase64Url(bytes) !== text) throw new Error("it is not base64url");
  return bytes;
}

/** Whether browsers offer passkeys at this origin: HTTPS or `http://localhost`, and never an IP address. */
export function isPasskeyOrigin(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { origin, protocol, hostname } = new URL(text);
  const secure = protocol === "https:" || (protocol === "http:" && hostname === "localhost");
  return origin === text && secure && /^[a-z0-9_.-]+$/.test(hostname) && !/^[\d.]+$/.test(hostname);
}

export function writePasskeyLine({ origin, algorithm, credentialId, publicKey }: Passkey): string {
  return [PREFIX, origin, algorithm, credentialId, publicKey].join(" ");
}

/** Undefined unless the line is one that enrolling prints. Its words may be separated by any white space. */
export function parsePasskeyLine(line: string): Passkey | undefined {
  const [prefix, origin = "", name = "", credentialId = "", publicKey = "", ...rest] = line.trim().split(/\s+/);
  if (prefix !== PREFIX || rest.length > 0 || !isPasskeyOrigin(origin) || !Object.hasOwn(PUBLIC_KEYS, name)) {
    return undefined;
  }
  const algorithm = name as PasskeyAlgorithm;
  try {
    const valid = fromBase64Url(credentialId).length <= 1023 &&
      PUBLIC_KEYS[algorithm].test(toHex(fromBase64Url(publicKey)));
    return valid ? { origin, algorithm, credentialId, publicKey } : undefined;
  } catch {
    return undefined;
  }
}
