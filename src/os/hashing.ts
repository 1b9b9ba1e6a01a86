import { createHmac, createSecretKey, hash } from "node:crypto";
import type { Digest, Hashing } from "../bytes/hashing.ts";

/** Synchronous, and some ten times quicker for a row than Web Crypto. */
export const nodeHashing: Hashing = {
  sha256: (data) => hash("sha256", data, "hex"),
  hmac(key): Digest {
    const secret = createSecretKey(key);
    return (data) => createHmac("sha256", secret).update(data).digest("hex");
  },
};
