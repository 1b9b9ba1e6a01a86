import type { Hashing } from "../std/hashing.ts";
import type { Later } from "../std/async.ts";

/** What stands for a personal subject in a row: the SHA-256 of the salt, then the subject. */
export function pseudonym(subject: string, salt: string, hashing: Hashing): Later<string> {
  return hashing.sha256(salt + subject);
}
