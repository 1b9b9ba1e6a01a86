import { createHash, createHmac, createSecretKey, type Hash, hash } from "node:crypto";
import type { Digest, Hashing, RunningDigest } from "../std/hashing.ts";

/** In lower-case hex. */
export function sha256(data: Uint8Array | string): string {
  return hash("sha256", data, "hex");
}

/** SHA-256 in base64, as the Merkle tree keeps its nodes. */
export function treeHash(data: Uint8Array): string {
  return hash("sha256", data, "base64");
}

/** SHA-256 of data that comes in parts. */
export function runningSha256(): Hash {
  return createHash("sha256");
}

/** Synchronous, and some ten times quicker for a row than Web Crypto. */
export const nodeHashing: Hashing = {
  sha256,
  hmac(key): Digest {
    const secret = createSecretKey(key);
    return (data) => createHmac("sha256", secret).update(data).digest("hex");
  },
  runningHmac(key): () => RunningDigest {
    const secret = createSecretKey(key);
    return () => createHmac("sha256", secret);
  },
};
