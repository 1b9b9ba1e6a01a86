import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import * as fc from "fast-check";
import { openCheckpoint, ProofError } from "./checkpoint.ts";
import { SignerKey, VerifierKey } from "./signed_note.ts";

const pem = (type) => generateKeyPairSync(type).privateKey.export({ type: "pkcs8", format: "pem" });
const [ours, witness] = [await SignerKey.parse(pem("ed25519")), await SignerKey.parse(pem("ed25519"))];
const ROOT = btoa("r".repeat(32));
const TEXT = `example.com/log\n12\n${ROOT}\n`;
const NOTE = await ours.sign(TEXT);
const open = (note) => openCheckpoint(note, "it", [ours.verifier]);

Deno.test("signatures of unknown keys are ignored, and a bad one of a known key spoils the note", async () => {
  const signatureOf = (note) => note.split("\n\n")[1];
  assert.equal((await open(await witness.sign(TEXT) + signatureOf(NOTE))).rows, 12);
  await assert.rejects(open(await witness.sign(TEXT)), { code: "wrong_key" });
  await assert.rejects(open(NOTE + signatureOf(await ours.sign("other\n"))), { code: "bad_checkpoint" });
});

Deno.test("a signed note that is no checkpoint is refused, and extension lines are allowed", async () => {
  assert.equal((await open(await ours.sign(`${TEXT}extension\n`))).root, ROOT);
  const texts = [
    `o\n012\n${ROOT}\n`,
    `o\n-1\n${ROOT}\n`,
    "o\n1\nAAAA\n",
    "o\n1\n",
    `o\x1b\n1\n${ROOT}\n`,
    `${TEXT}\nx\n`,
  ];
  for (const text of texts) await assert.rejects(open(await ours.sign(text)), { code: "bad_checkpoint" });
});

Deno.test("no edit of a checkpoint makes it say something else", async () => {
  const edit = fc.tuple(fc.nat(NOTE.length), fc.nat(3), fc.string({ unit: "binary", maxLength: 3 }));
  const property = fc.asyncProperty(edit, async ([at, removed, added]) => {
    const opened = await open(NOTE.slice(0, at) + added + NOTE.slice(at + removed)).catch((error) => error);
    if (!(opened instanceof ProofError)) assert.equal(`${opened.origin}\n${opened.rows}\n${opened.root}\n`, TEXT);
  });
  await fc.assert(property, { seed: 8, numRuns: 500 });
});

Deno.test("keys survive being saved, and keys of another kind are refused", async () => {
  const saved = pem("ed25519");
  const { verifier } = await SignerKey.parse(saved);
  assert.equal(`${(await SignerKey.parse(`\r\n${saved.replaceAll("\n", "\r\n")}`)).verifier}`, `${verifier}`);
  assert.equal(`${await VerifierKey.parse(` ${verifier}\r\n`)}`, `${verifier}`);
  for (const text of [pem("x25519"), pem("ed448"), `${verifier}`, ""]) {
    await assert.rejects(SignerKey.parse(text), /not an Ed25519 private key/);
  }
  await assert.rejects(SignerKey.parse(`PRIVATE+KEY+${verifier}`), /its id does not match/);
});
