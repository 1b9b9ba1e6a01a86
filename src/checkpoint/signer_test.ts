import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { encode } from "../std/text.ts";
import { CheckpointFiles } from "./node/files.ts";
import { nodeHashing as hashing, treeHash } from "../os/hashing.ts";
import { openLogFile } from "../log/node/file.ts";
import { parseCheckpoint } from "./checkpoint.ts";
import { CheckpointSigner } from "./signer.ts";
import { newEvent } from "../log/event.ts";
import { SignerKey } from "./signed_note.ts";
import { LogWriter } from "../log/writer.ts";

const key = await SignerKey.parse(generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }));
const secret = encode("secret");
const agent = { model: "m", modelVersion: "1", systemPromptHash: "0".repeat(64), runId: "r" };
const author = { tenantId: "t", connector: { id: "c", version: "1" }, actorId: "a", agent };
const subject = {
  kind: "k",
  selectorType: "t",
  selectorValue: "v",
  selectorRepresentation: "raw",
  selectorKeyId: null,
};
const execution = {
  executionId: "e",
  idempotencyKey: "i",
  actionId: "a.b",
  subject,
  complianceScope: [],
  evidence: {},
};

/** A log of `rows` rows, and a way to make signers of it. */
async function withLog(rows, work) {
  const folder = mkdtempSync(join(tmpdir(), "warlog-signer-"));
  const path = join(folder, "audit.jsonl");
  const stores = [];
  const signer = (log = path) => {
    const store = new CheckpointFiles(log);
    stores.push(store);
    const signer = new CheckpointSigner(store, { key, secrets: [secret], hashing, treeHash, warn: assert.fail });
    return {
      store,
      round: async (pace = () => true, end) => signer.round(end ?? await store.durableEnd(), pace),
    };
  };
  const signed = (log = path) => readFileSync(`${log}.checkpoint`, "utf8");
  try {
    const log = await LogWriter.open(await openLogFile(path), {
      secret,
      author,
      durability: "os",
      hashing,
      warn: assert.fail,
    });
    await log.append(
      ...Array.from({ length: rows }, () => newEvent(execution, { phase: "apply", outcome: "success" })),
    );
    await log.close();
    await work({ path, signer, signed, rows: () => parseCheckpoint(signed(), "").rows });
  } finally {
    for (const store of stores) store.close();
    rmSync(folder, { recursive: true });
  }
}

Deno.test("signing in slices, by turns, gives the checkpoint that one pass gives", () =>
  withLog(400, async ({ path, signer, signed, rows }) => {
    const [one, other] = [signer(), signer()];
    const sizes = [];
    const pace = async () => {
      assert.equal(await signer().round(assert.fail), false, "a second signer must wait");
      return false;
    };
    while (!await (sizes.length % 2 ? one : other).round(pace)) sizes.push(rows());
    assert.ok(sizes.length >= 3 && sizes.every((size, at) => size > (sizes[at - 1] ?? 0)), `${sizes}`);
    copyFileSync(path, `${path}2`);
    await signer(`${path}2`).round();
    assert.equal(signed(), signed(`${path}2`));
    assert.equal(rows(), 400);
  }));

Deno.test("no row past the durable end is signed", () =>
  withLog(3, async ({ path, signer, rows }) => {
    const [first, second] = readFileSync(path, "utf8").split(/(?<=\n)/);
    await signer().round(undefined, first.length + second.length - 1);
    assert.equal(rows(), 1);
    await signer().round(undefined, first.length + second.length);
    assert.equal(rows(), 2);
  }));

Deno.test("after a failed store, lost or kept, the next round signs the same tree", async () => {
  for (const kept of [false, true]) {
    await withLog(3, async ({ signer, signed }) => {
      const { store, round } = signer();
      let attempted;
      store.publish = async (checkpoint, frontier) => {
        attempted = checkpoint;
        if (kept) await CheckpointFiles.prototype.publish.call(store, checkpoint, frontier.slice(0, 40));
        throw new Error("disk full");
      };
      await assert.rejects(round(), /disk full/);
      assert.equal(await signer().round(), true);
      assert.equal(signed(), attempted);
    });
  }
});
