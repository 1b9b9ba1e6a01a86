import { Buffer } from "node:buffer";
import type { Decrypter } from "age-encryption";
import type { Later } from "../../std/async.ts";
import { BoundedMap } from "../../std/bounded_map.ts";
import type { Keyring } from "../reader.ts";
import type { SealedRecord } from "../record.ts";
import { decrypt, expandSeed, keyIdOf } from "./cipher.ts";

/** How many runs are held, each with up to `MAX_STEPS` keys. Calls that are near in the log share a few. */
const HELD_RUNS = 64;

/** The keys that one wrapped seed gives, derived as they are needed. */
class RunKeys {
  readonly #keys: Uint8Array[] = [];
  #seed: Uint8Array;

  constructor(seed: Uint8Array) {
    this.#seed = seed;
  }

  at(step: number): Uint8Array {
    let found: Uint8Array | undefined;
    while (!(found = this.#keys[step])) {
      const { key, next } = expandSeed(this.#seed);
      this.#keys.push(key);
      this.#seed = next;
    }
    return found;
  }
}

interface HeldRun {
  readonly wrapped: Buffer;
  /** Undefined if no identity unwraps the seed. */
  keys: Later<RunKeys | undefined>;
}

/** Opens records with age identities. With none, it still tells a record that is there from one that is not. */
export class AgeKeyring implements Keyring {
  readonly #identities: readonly string[];
  readonly #runs = new BoundedMap<string, HeldRun>(HELD_RUNS);
  #decrypter: Promise<Decrypter> | undefined;

  constructor(identities: readonly string[]) {
    this.#identities = identities;
  }

  open({ wrapped, step, box }: SealedRecord, keyId: string): Later<Uint8Array | "no_key" | "altered"> {
    let run = this.#runs.get(keyId);
    if (!run?.wrapped.equals(wrapped)) {
      if (keyIdOf(wrapped) !== keyId) return "altered";
      const copy = Buffer.from(wrapped);
      const held: HeldRun = { wrapped: copy, keys: this.#unwrap(copy).then((keys) => held.keys = keys) };
      this.#runs.set(keyId, run = held);
    }
    const open = (keys: RunKeys | undefined): Uint8Array | "no_key" | "altered" =>
      keys ? decrypt(keys.at(step), box) ?? "altered" : "no_key";
    return run.keys instanceof Promise ? run.keys.then(open) : open(run.keys);
  }

  async #unwrap(wrapped: Uint8Array): Promise<RunKeys | undefined> {
    if (this.#identities.length === 0) return undefined;
    const decrypter = await (this.#decrypter ??= newDecrypter(this.#identities));
    // The wrapped key is the one that the row names, so a failure means that it is for someone else.
    return await decrypter.decrypt(wrapped).then((seed) => new RunKeys(seed), () => undefined);
  }
}

async function newDecrypter(identities: readonly string[]): Promise<Decrypter> {
  const decrypter = new (await import("age-encryption")).Decrypter();
  for (const identity of identities) decrypter.addIdentity(identity);
  return decrypter;
}
