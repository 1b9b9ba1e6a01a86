import assert from "node:assert/strict";
import { appendFileSync, cpSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { FileLock } from "../../src/os/lock.ts";
import { BINARY, MOCK_SERVER, ROOT, Scratch, SECRET, WINDOWS } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";
import { newKey, refusal, signedLog, WITHOUT_KEY } from "../support/signed_log.ts";

/** Edits a row so that only a signature can tell. */
function forge(line) {
  const entry = JSON.parse(line);
  entry.row.subject.selectorValue = "host-X";
  entry.canonicalBytes = btoa(JSON.stringify(entry.row));
  return `${JSON.stringify(entry)}\n`;
}

Deno.test("a home signs with no further setup, and plain verify then sees a cut", async () => {
  await using scratch = new Scratch();
  await scratch.run(["init"]);
  if (!WINDOWS) assert.equal(statSync(scratch.path(".warlog/keys/checkpoint-key")).mode & 0o777, 0o600);
  assert.match((await scratch.run(["checkpoint"])).stderr, /it has no rows/);
  const proxy = scratch.spawn([BINARY, "wrap", "--home", scratch.path(".warlog"), "--", ...MOCK_SERVER]);
  await proxy.call("anything");
  await proxy.close();
  const atExit = scratch.read(".warlog/audit.jsonl.checkpoint");
  assert.match(atExit, /^warlog-mcp-proxy\/log\/[0-9a-f]{32}\n2\n\S{43}=\n\n— \S+ \S{92}\n$/);
  assert.equal((await scratch.run(["checkpoint"])).stdout, atExit);

  scratch.write(".warlog/audit.jsonl", scratch.read(".warlog/audit.jsonl").split(/(?<=\n)/)[0]);
  assert.match((await scratch.run(["verify"])).stdout, /^FAILED .*shorter than its checkpoint/);
  rmSync(scratch.path(".warlog/keys/checkpoint-key"));
  assert.match((await scratch.run(["init"])).stderr, /has a checkpoint that was signed with another key/);
});

Deno.test("a running proxy signs soon after a call, and the key alone verifies it", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  const proxy = log.wrap();
  await proxy.call("allowed", { host: "h" });
  await eventually("a checkpoint of both rows", () => log.signed() === 2);
  const { ok, hmac, checkpoint } = await log.audit();
  assert.deepEqual([ok, hmac, checkpoint.rows, checkpoint.laterRows], [true, false, 2, 0]);
  assert.equal((await proxy.close()).stderr, "");
});

Deno.test("with the key alone, every kind of damage to covered rows is found", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(3);
  const kept = scratch.write("kept", await log.must("checkpoint"));
  const lines = log.lines();
  const cases = [
    ["root_mismatch", lines.with(3, forge(lines[3]))],
    ["root_mismatch", lines.with(5, lines[5].replace(/"signature":"\w+"/, `"signature":"${"0".repeat(64)}"`))],
    ["row_mismatch", lines.with(3, lines[3].replace('"success"', '"failure"'))],
    ["broken_link", [lines[0], lines[2], lines[1], ...lines.slice(3)]],
    ["broken_link", lines.toSpliced(2, 1)],
    ["other_log", lines.slice(1)],
    ["truncated", lines.slice(0, -1)],
    ["truncated", lines.with(5, lines[5].slice(0, 500))],
    ["truncated", []],
  ];
  for (const [code, damaged] of cases) {
    const report = await log.audit(scratch.write("copy", damaged.join("")), "--checkpoint", kept);
    assert.deepEqual([report.code, report.rows], [code, 0]);
  }
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;
  const copy = scratch.write("copy", saved(lines.join("\n")));
  assert.equal((await log.audit(copy, "--checkpoint", scratch.write("mailed", saved(scratch.read("kept"))))).rows, 6);
  assert.equal((await log.audit(copy)).code, "no_checkpoint");
  const lowered = scratch.write("lowered", scratch.read("kept").replace("\n6\n", "\n5\n"));
  assert.equal((await log.audit(copy, "--checkpoint", lowered)).code, "bad_checkpoint");
});

Deno.test("rows after the checkpoint are counted, and not called verified", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  assert.match((await log.session(2, WITHOUT_KEY)).stderr, /this proxy will not sign its rows/);
  const keyFile = scratch.write("verifier.key", `\ufeff# Host one\r\n\r\n${await log.key()}\r\n`);
  const { stdout } = await scratch.run(["verify", scratch.log, "--key", keyFile], {
    env: { WARLOG_HMAC_SECRET: "mine" },
  });
  assert.match(stdout, /: 2 rows verified\n[^]*No checkpoint covers 4 later rows yet[^]*cannot be ruled out/);
  const both = await log.audit(scratch.log, "--secret-file", scratch.write("secret", SECRET));
  assert.deepEqual([both.hmac, both.rows, both.checkpoint.laterRows], [true, 6, 4]);
});

Deno.test("a wrong, private or miscopied key is named, and never repeated", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  const key = await log.key();
  const verify = (given) => scratch.run(["verify", scratch.log, "--key", given]);
  const secret = await verify(log.env.WARLOG_CHECKPOINT_KEY_FILE);
  assert.equal(secret.status, 2);
  assert.match(secret.stderr, /it is a private key/);
  assert.ok(!secret.stderr.includes(scratch.read("key.pem").split("\n")[1]));
  assert.match((await verify(`x${key}`)).stderr, /copied wrongly/);
  scratch.write("key.pem", newKey());
  assert.match((await verify((await log.must("checkpoint", "--print-key")).trim())).stdout, /signed by another key/);
  scratch.write("key.pem", "hunter2");
  assert.match(await refusal(log.wrap()), /Cannot use the checkpoint key: it is not an Ed25519 private key/);
});

Deno.test("a proxy refuses a log that lost signed rows, whichever side file is left", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(2);
  const lines = log.lines();
  const files = ["checkpoint", "frontier"].map((name) => [`audit.jsonl.${name}`, scratch.read(`audit.jsonl.${name}`)]);
  for (const lost of [undefined, ...files]) {
    for (const [name, text] of files) scratch.write(name, text);
    if (lost) rmSync(scratch.path(lost[0]));
    scratch.write("audit.jsonl", lines.slice(0, 2).join(""));
    assert.match(await refusal(log.wrap()), /shorter than its checkpoint, which covers 4 rows/);
    // Whoever has the secret can make the log as long as it was, but gets no second tree signed.
    await log.session(2, WITHOUT_KEY);
    assert.match(await refusal(log.wrap()), /does not match its checkpoint of 4 rows/);
    assert.equal((await log.run("checkpoint")).status, 1);
    for (const [name, text] of files) assert.equal(scratch.read(name), name === lost?.[0] ? "" : text);
  }
});

Deno.test("a frontier that is stale, forged or damaged is never believed", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(2);
  const stale = scratch.read("audit.jsonl.frontier");
  await log.session(1);
  const [checkpoint, good] = [await log.must("checkpoint"), scratch.read("audit.jsonl.frontier")];
  const forged = JSON.parse(good);
  forged.edge[0] = forged.edge[1];
  for (const frontier of [stale, JSON.stringify(forged), ""]) {
    scratch.write("audit.jsonl.frontier", frontier);
    assert.equal(await log.must("checkpoint"), checkpoint);
    assert.equal(scratch.read("audit.jsonl.frontier"), good);
  }
  scratch.write("audit.jsonl.frontier", good.replace('"v":1', '"v":2'));
  assert.match(await refusal(log.wrap()), /written by a newer version/);
});

Deno.test("neither a row with a wrong HMAC nor an unfinished line is signed", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(3, WITHOUT_KEY);
  const lines = log.lines();
  scratch.write("audit.jsonl", lines.with(3, forge(lines[3])).join(""));
  assert.match((await log.session(1)).stderr, /Cannot sign a checkpoint .*row 4 does not verify/);
  assert.equal(log.signed(), 3);
  scratch.write("audit.jsonl", lines.join("").slice(0, -1));
  await log.must("checkpoint");
  assert.equal(log.signed(), 5);
  appendFileSync(scratch.log, `\n${lines[0].slice(0, 99)}`);
  await log.must("checkpoint");
  assert.equal(log.signed(), 6);
});

Deno.test("a proxy stops when signed rows of another are cut off behind its own", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  const proxy = log.wrap();
  await proxy.call("allowed", { host: "h" });
  await eventually("a checkpoint", () => log.signed() === 2);
  const own = scratch.read("audit.jsonl");
  await log.session(1);
  scratch.write("audit.jsonl", own);
  const error = await eventually("a refusal", async () => (await proxy.call("allowed", { host: "h" })).error);
  assert.equal(error.code, -32000);
  assert.match((await proxy.close()).stderr, /its checkpoint/);
  assert.equal(log.signed(), 4);
});

Deno.test("proxies and commands that sign at once all agree", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  const seen = new Set();
  let done = false;
  const sessions = Promise.all([1, 2, 3, 4].map(() => log.session(40))).finally(() => done = true);
  while (!done) seen.add(await log.must("checkpoint"));
  for (const { stderr } of await sessions) assert.equal(stderr, "");
  assert.equal(log.signed(), 322);
  const flags = [...seen].flatMap((text, at) => ["--checkpoint", scratch.write(`kept-${at}`, text)]);
  assert.equal((await log.audit(scratch.log, ...flags)).ok, true);
  assert.equal((await log.audit()).checkpoint.rows, 322);
});

Deno.test("a new key takes over the same tree only when told the old one", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  const [oldKey, before] = [await log.key(), await log.must("checkpoint")];
  scratch.write("key.pem", newKey());
  assert.match(await refusal(log.wrap()), /signed by another key[^]*--previous-key/);
  const after = await log.must("checkpoint", "--previous-key", oldKey);
  assert.notEqual(after, before);
  assert.equal(after.split("\n\n")[0], before.split("\n\n")[0]);
  await log.session(1);
  const key = (await log.must("checkpoint", "--print-key")).trim();
  const flags = ["--checkpoint", scratch.write("old", before), "--checkpoint", `${scratch.log}.checkpoint`];
  assert.equal((await log.audit(scratch.log, "--key", key, ...flags)).checkpoint.rows, 4);
});

Deno.test("the stored formats of 0.1.0 are read, and a log in them goes on", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  cpSync(join(ROOT, "tests", "fixtures", "signed-log-0.1.0"), scratch.folder, { recursive: true });
  // The seed is 32 zero bytes.
  scratch.write(
    "key.pem",
    `-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEI${"A".repeat(43)}\n-----END PRIVATE KEY-----\n`,
  );
  assert.equal(await log.key(), scratch.read("verifier.key").trim());
  const stored = scratch.read("audit.jsonl.checkpoint");
  assert.equal((await log.audit()).checkpoint.rows, 4);
  assert.deepEqual((await log.audit("call.proof.json")).proved.map(({ number }) => number), [3, 4]);
  // Without the first segment, only the stored frontiers and the record of the rotation can carry the log on.
  rmSync(scratch.path(log.segments()[0]));
  assert.equal((await log.session(1)).stderr, "");
  assert.equal((await log.audit(scratch.log, "--skip-archived")).checkpoint.rows, 6);
  assert.equal(
    (await log.audit(scratch.log, "--skip-archived", "--checkpoint", scratch.write("kept", stored))).ok,
    true,
  );
});

Deno.test("a proxy says so if its own rows are cut off before they are signed", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  const signed = scratch.read("audit.jsonl");
  // Holding the signers' lock keeps the next rows unsigned.
  const lock = await FileLock.open(`${scratch.log}.checkpoint.lock`);
  await lock.acquire();
  const proxy = log.wrap();
  await proxy.call("allowed", { host: "h" });
  await eventually("the result row", () => log.lines().length === 4);
  scratch.write("audit.jsonl", signed);
  lock.close();
  assert.match((await proxy.close()).stderr, /it was cut while in use/);
});
