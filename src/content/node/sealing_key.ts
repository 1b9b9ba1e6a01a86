/**
 * Gives each process a key that only the recipients can derive again.
 *
 * A random seed is wrapped with age. Each process takes the current seed from the file `next-key`, derives its key, and
 * leaves the next seed in its place. So the machine holds nothing that opens what it has sealed, while most hooks load
 * no age, and a reader unwraps one key for up to `MAX_STEPS` processes.
 */
import { Buffer } from "node:buffer";
import { createSecretKey, type KeyObject, randomBytes } from "node:crypto";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PRIVATE_FILE } from "../../os/files.ts";
import { nodeHashing } from "../../os/hashing.ts";
import { encode } from "../../std/text.ts";
import { encodeKeyHeader, type KeyHeader, MAX_STEPS, NONCE_BYTES } from "../record.ts";
import { decrypt, encrypt, expandSeed, keyIdOf, SEED_BYTES } from "./cipher.ts";

export const STATE_FILE = "next-key";
/** Whoever learns a seed can read what is sealed after that, until the run ends. */
const RUN_MS = 3_600_000;
/** The start time (6 bytes), the step (2) and the seed come before the wrapped key. */
const STATE_BYTES = 8 + SEED_BYTES;

export interface SealingKey {
  readonly key: KeyObject;
  /** What each record holds of the key. */
  readonly header: Uint8Array;
  /** What each row holds of the key. */
  readonly id: string;
  /** When a process that still runs takes another key. */
  readonly renewAt: number;
}

interface Run extends KeyHeader {
  readonly startedAt: number;
  readonly seed: Uint8Array;
}

/** `secret` encrypts the state file, so that a copy of the folder holds no seed, and nobody can plant one. */
export async function takeSealingKey(
  folder: string,
  recipients: readonly string[],
  secret: string,
): Promise<SealingKey> {
  // With other recipients the state does not decrypt, and a new run starts.
  const label = `warlog-mcp-proxy/content-state/1|${recipients.join()}`;
  const stateKey = Buffer.from(await nodeHashing.hmac(encode(secret))(label), "hex");
  // A process takes the state by renaming it, and renames it back once it has moved on. So no lock is needed, and a used
  // seed is never written back. A process that finds no state, after a crash or beside another, starts a new run.
  const shared = join(folder, STATE_FILE), taken = `${shared}.${crypto.randomUUID()}`;
  const saved = takeState(shared, taken, stateKey);
  const run = saved ?? await startRun(recipients);
  const { key, next } = expandSeed(run.seed);
  try {
    const state = encrypt(stateKey, randomBytes(NONCE_BYTES), encodeRun({ ...run, step: run.step + 1, seed: next }));
    // Written in place, over the used seed. Nothing is flushed: after a power cut a key may serve twice, which is safe
    // with random nonces.
    writeFileSync(taken, Buffer.concat(state), { flag: saved ? "r+" : "w", mode: PRIVATE_FILE });
    renameSync(taken, shared);
  } catch {
    // The key is good, and the next process starts a new run. A full disk shows when a record is written.
    rmSync(taken, { force: true });
  }
  const header = encodeKeyHeader(run);
  return { key: createSecretKey(key), header, id: keyIdOf(run.wrapped), renewAt: run.startedAt + RUN_MS };
}

/** Undefined if there is no state, or if it is damaged, for other recipients, used up or too old. */
function takeState(shared: string, taken: string, stateKey: Uint8Array): Run | undefined {
  let plaintext: Uint8Array | undefined;
  try {
    renameSync(shared, taken);
    plaintext = decrypt(stateKey, readFileSync(taken));
  } catch {
    return undefined;
  }
  if (!plaintext) return undefined;
  const state = Buffer.from(plaintext);
  const startedAt = state.readUIntBE(0, 6), step = state.readUInt16BE(6), age = Date.now() - startedAt;
  if (step >= MAX_STEPS || age < 0 || age >= RUN_MS) return undefined;
  return { startedAt, step, seed: state.subarray(8, STATE_BYTES), wrapped: state.subarray(STATE_BYTES) };
}

function encodeRun({ startedAt, step, seed, wrapped }: Run): Uint8Array {
  const state = Buffer.concat([new Uint8Array(8), seed, wrapped]);
  state.writeUIntBE(startedAt, 0, 6);
  state.writeUInt16BE(step, 6);
  return state;
}

async function startRun(recipients: readonly string[]): Promise<Run> {
  const encrypter = new (await import("age-encryption")).Encrypter();
  if (recipients.length === 0) throw new Error("content.recipients is empty");
  for (const [index, recipient] of recipients.entries()) {
    try {
      encrypter.addRecipient(recipient);
    } catch {
      // The library's message may quote the text, which could be a secret key pasted by mistake.
      throw new Error(`content.recipients[${index}] is not a valid age recipient`);
    }
  }
  const seed = randomBytes(SEED_BYTES);
  return { startedAt: Date.now(), step: 0, seed, wrapped: await encrypter.encrypt(seed) };
}
