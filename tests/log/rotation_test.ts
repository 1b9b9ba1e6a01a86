import assert from "node:assert/strict";
import {
  appendFileSync,
  chmodSync,
  existsSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
} from "node:fs";
import { calls, pending, team } from "../support/approvers.ts";
import { Scratch, WINDOWS } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";
import { refusal, signedLog, WITHOUT_KEY } from "../support/signed_log.ts";

const archive = (scratch, name) => renameSync(scratch.path(name), scratch.path(`archived-${name}`));

Deno.test("proxies write on while the log is rotated, and the segments join into one log", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  let done = false;
  const sessions = Promise.all(
    [["--rotate-at", "40KiB"], ["--rotate-at", "64KiB"], []].map((flags) => log.session(60, { flags })),
  )
    .finally(() => done = true);
  while (!done) {
    // It needs no secret.
    assert.equal((await scratch.run(["rotate", "--log", scratch.log])).status, 0);
    const report = await scratch.verify();
    assert.ok(report.ok, report.cause);
  }
  for (const { stderr } of await sessions) assert.equal(stderr, "");
  assert.ok(log.segments().length > 3);
  assert.deepEqual([(await scratch.verify()).rows, (await log.audit()).checkpoint.rows], [362, 362]);
  const joined = scratch.write("joined", [...log.segments(), "audit.jsonl"].map((name) => scratch.read(name)).join(""));
  assert.equal((await scratch.verify("--log", joined)).rows, 362);
  assert.equal((await log.audit(joined, "--checkpoint", `${scratch.log}.checkpoint`)).checkpoint.laterRows, 0);
});

Deno.test("a missing segment is named, and a fault is placed in its segment", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  for (let round = 0; round < 3; round++) {
    await log.session(1);
    await log.must("rotate");
  }
  const [, second] = log.segments();
  scratch.write(second, scratch.read(second).replace('"phase":"verify"', '"phase":"verifx"'));
  const { line, at } = await scratch.verify();
  assert.deepEqual([line, at], [4, { path: scratch.path(second), line: 2 }]);
  archive(scratch, second);
  for (const report of [await scratch.verify(), await log.audit(), await scratch.verify("--skip-archived")]) {
    assert.deepEqual([report.code, report.cause], [
      "missing_segment",
      `the segment ${scratch.path(second)} is missing`,
    ]);
  }
  assert.ok((await log.run("log")).stderr.includes(second));
});

Deno.test("with every closed segment archived, the chain, the tree and proofs go on", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(2);
  const early = scratch.entries()[0].row.auditId;
  const old = scratch.write("old", await log.must("checkpoint"));
  const proxy = log.wrap();
  await proxy.call("allowed", { host: "before" });
  await eventually("the result row", () => log.lines().length === 6);
  await log.must("rotate");
  await log.must("checkpoint");
  const [segment] = log.segments();
  archive(scratch, segment);
  assert.ok((await proxy.call("allowed", { host: "after" })).result);
  await proxy.close();
  await log.must("rotate");
  assert.match(await refusal(log.wrap({ env: { WARLOG_HMAC_SECRET: "x".repeat(32) } })), /wrong secret/);
  assert.equal((await log.session(1)).stderr, "");

  assert.equal((await scratch.verify("--skip-archived")).rows, 4);
  const { rows, checkpoint, skipped } = await log.audit(scratch.log, "--skip-archived");
  assert.deepEqual([rows, checkpoint.rows, checkpoint.laterRows, skipped], [4, 10, 0, scratch.path(segment)]);
  assert.equal((await log.audit(scratch.log, "--skip-archived", "--checkpoint", old)).code, "no_checkpoint");
  const proof = await log.must("prove", scratch.entries()[0].row.auditId, "--output", "-");
  assert.deepEqual((await log.audit(scratch.write("proof", proof))).proved.map(({ number }) => number), [9, 10]);
  assert.ok((await log.run("prove", early)).stderr.includes(`${segment} is missing`));
  renameSync(scratch.path(`archived-${segment}`), scratch.path(segment));
  assert.equal((await log.audit(scratch.log, "--checkpoint", old)).rows, 10);
});

Deno.test("rows archived before they were signed stop the checkpoints, and the segment is named", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  await log.session(1, WITHOUT_KEY);
  await log.must("rotate");
  const [segment] = log.segments();
  archive(scratch, segment);
  assert.ok((await log.session(1)).stderr.includes(`${segment} is missing`));
  assert.equal(log.signed(), 2);
});

Deno.test("a rotation that crashed at any step is finished by the next writer", async () => {
  for (const undone of [["audit.jsonl.rotation"], ["audit.jsonl.rotation", "audit.jsonl"]]) {
    await using scratch = new Scratch();
    const log = signedLog(scratch);
    await log.session(1);
    await log.must("rotate");
    const record = scratch.read("audit.jsonl.rotation");
    for (const name of undone) rmSync(scratch.path(name));
    assert.equal((await log.audit()).rows, 2);
    await log.session(1);
    assert.equal(scratch.read("audit.jsonl.rotation"), record);
    assert.equal((await scratch.verify()).rows, 4);
  }
});

Deno.test("an outside rename or cut stops the proxy, in a rotated log too", async () => {
  const tools = {
    rename: (path) => renameSync(path, `${path}.1`),
    create: (path) => (renameSync(path, `${path}.1`), appendFileSync(path, "")),
    copytruncate: (path) => truncateSync(path),
  };
  await Promise.all(
    Object.entries(tools).map(async ([name, tool]) => {
      await using scratch = new Scratch();
      const log = signedLog(scratch);
      await log.session(1);
      await log.must("rotate");
      const proxy = log.wrap();
      await proxy.call("allowed", { host: "h" });
      await eventually("a checkpoint", () => log.signed() === 4);
      tool(scratch.log);
      assert.equal((await proxy.call("allowed", { host: "h" })).error.code, -32000, name);
      assert.match((await proxy.close()).stderr, /while in use/);
      assert.match(await refusal(log.wrap()), /would fork the chain|shorter than its checkpoint/);
      assert.equal(scratch.read("audit.jsonl"), "");
    }),
  );
});

Deno.test("rotate leaves a small, empty or absent log alone, and mends a torn line first", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  assert.equal((await log.run("rotate")).status, 1);
  assert.ok(!existsSync(scratch.log));
  await log.session(1);
  assert.equal(await log.must("rotate", "--min-size", "1MiB"), "");
  const whole = scratch.read("audit.jsonl");
  appendFileSync(scratch.log, '{"canonicalBy');
  assert.equal(await log.must("rotate"), `${scratch.log}.${"0".repeat(15)}-${`${whole.length}`.padStart(15, "0")}\n`);
  assert.equal(await log.must("rotate"), "");
  assert.deepEqual(log.segments().map((name) => scratch.read(name)), [whole]);
  assert.equal((await log.wrap({ flags: ["--rotate-at", "big"] }).close()).status, 2);
});

Deno.test(
  { name: "new files keep the log's mode, and a link to the log goes on working", ignore: WINDOWS },
  async () => {
    await using scratch = new Scratch();
    const log = signedLog(scratch);
    await log.session(1);
    chmodSync(scratch.log, 0o640);
    symlinkSync(scratch.log, scratch.path("link"));
    await log.must("rotate", "--log", "link");
    await log.session(1, { env: { WARLOG_AUDIT_LOG: "link" } });
    for (const end of ["", ".rotation", ".checkpoint", ".frontier"]) {
      assert.equal(statSync(scratch.log + end).mode & 0o777, 0o640, end);
    }
    assert.equal((await log.audit("link")).checkpoint.rows, 4);
  },
);

Deno.test("an approval from before a rotation is spent once after it, and not at all if archived", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  const { wrap, decide } = team(scratch);
  const [first, second] = [{ user_id: "u1" }, { user_id: "u2" }];
  const opener = wrap();
  for (const args of [first, second]) await decide("approve", await pending(opener, args));
  await opener.close();
  await log.must("rotate");
  const proxies = [wrap({ flags: ["--rotate-at", "1"] }), wrap()];
  const replies = await Promise.all(proxies.map((proxy) => proxy.call("disable", first)));
  assert.deepEqual(replies.map(({ error }) => error?.code).sort(), [-32010, undefined]);
  await Promise.all(proxies.map((proxy) => proxy.close()));
  await log.must("rotate");
  await pending(wrap(), first);
  archive(scratch, log.segments()[0]);
  await pending(wrap(), second);
  assert.equal(calls(scratch).length, 1);
});
