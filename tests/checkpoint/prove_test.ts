import assert from "node:assert/strict";
import { proofText } from "../../src/checkpoint/proof.ts";
import { pending, team } from "../support/approvers.ts";
import { Scratch } from "../support/scratch.ts";
import { signedLog, WITHOUT_KEY } from "../support/signed_log.ts";

Deno.test("a proof holds one call's rows, shows no other, and fails once changed", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(3);
  const proxy = log.wrap();
  for (let times = 0; times < 2; times++) await proxy.call("allowed", { host: "twice" });
  await proxy.close();
  const rows = scratch.entries().map(({ row }) => row);
  const { auditId, executionId } = rows.find((row) => row.subject.selectorValue === "twice");
  // A reader needs no key for a call that a checkpoint covers.
  assert.equal((await scratch.run(["prove", auditId, "--log", scratch.log])).status, 0);
  const file = `${auditId}.proof.json`, text = scratch.read(file);
  for (const row of rows) assert.equal(text.includes(row.auditId), row.executionId === executionId);
  assert.ok(text.length < 10_000);
  const { proved } = await log.audit(file);
  assert.deepEqual(proved.map(({ row }) => row), rows.filter((row) => row.executionId === executionId));
  const { stdout } = await scratch.run(["verify", file, "--key", await log.key()]);
  assert.match(stdout, /2 rows proved[^]*row 7 .*apply\/success +host\.isolate +tool "allowed"/);
  assert.match((await scratch.run(["verify", file])).stdout, /pass the log's verifier key as --key/);
  assert.equal((await log.audit(scratch.write("mailed", `\ufeff${text.replaceAll("\n", "\r\n")}`))).ok, true);

  const inPlace = scratch.write("swapped.jsonl", text);
  assert.equal((await log.audit(inPlace)).code, "bad_proof");
  for (const args of [[inPlace], ["--log", file]]) assert.equal((await log.run("verify", ...args)).status, 1);

  const edits = [
    (proof) => proof.rows[0].line = proof.rows[0].line.replace("twice", "other"),
    (proof) => proof.rows[0].index--,
    (proof) => proof.rows[0].path.pop(),
    (proof) => proof.rows[0].path.push(proof.rows[0].path[0]),
    (proof) => proof.rows[0].path.reverse(),
    (proof) => proof.rows.push(proof.rows[1]),
    (proof) => proof.rows = [],
    (proof) => proof.approvedBy = "lead@example.com",
    (proof) => proof.auditProof = 2,
  ];
  for (const edit of edits) {
    const proof = JSON.parse(text);
    edit(proof);
    const { code, cause } = await log.audit(scratch.write("edited", JSON.stringify(proof)));
    assert.equal(code, "bad_proof", `${edit}`);
    assert.equal(/newer version/.test(cause), proof.auditProof === 2);
  }
});

Deno.test("prove signs what is not covered yet, and says why when it cannot prove", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  await log.session(1);
  await log.session(1, WITHOUT_KEY);
  const { auditId } = scratch.entries()[3].row;
  assert.match((await scratch.run(["prove", auditId, "--log", scratch.log])).stderr, /no checkpoint covers that row/);
  assert.equal((await log.audit(scratch.write("proof", await log.must("prove", auditId, "--output", "-")))).rows, 2);
  assert.match((await log.run("prove", crypto.randomUUID())).stderr, /no row has that id/);
  assert.equal((await log.run("prove", "../up")).status, 2);
  const lines = log.lines();
  assert.match((await log.run("prove", auditId, "--output", scratch.log)).stderr, /it exists/);
  assert.deepEqual(log.lines(), lines);
  scratch.write("audit.jsonl", lines.with(0, lines[0].replace("host-0", "host-9")).join(""));
  assert.match((await log.run("prove", auditId)).stderr, /does not match its checkpoint/);
});

Deno.test("an approved call's proof has the approver's row, and --mapping checks its signature", async () => {
  await using scratch = new Scratch();
  const log = signedLog(scratch);
  const { wrap, decide, mapping, lead, stranger } = team(scratch, { env: log.env });
  const proxy = wrap();
  const args = { user_id: "u1" };
  await decide("approve", await pending(proxy, args));
  await proxy.call("allowed", { host: "between" });
  assert.ok((await proxy.call("disable", args)).result);
  const ofCall = () => scratch.entries().filter(({ row }) => row.actionId === "user.disable").map(({ row }) => row);
  await pending(proxy, args);
  await proxy.close();
  const rows = ofCall().toSpliced(ofCall().findLastIndex(({ outcome }) => outcome === "pending_approval"), 1);
  assert.ok(rows.some(({ actor }) => actor.id === lead.id));
  for (const { auditId } of rows) {
    const proof = scratch.write("proof", await log.must("prove", auditId, "--output", "-"));
    assert.deepEqual((await log.audit(proof)).proved.map(({ row }) => row), rows);
  }
  for (const path of [scratch.log, "proof"]) {
    const under = (text) => log.audit(path, "--mapping", scratch.write("given.yml", text));
    assert.deepEqual((await under(mapping)).approvals, { checked: 1, underOtherMapping: 0 });
    assert.deepEqual((await under(`${mapping}# later\n`)).approvals, { checked: 1, underOtherMapping: 1 });
    const { code, cause } = await under(mapping.replace(lead.line, stranger.line));
    assert.equal(code, "bad_approval");
    assert.match(cause, /not among the approvers/);
  }
});

Deno.test("a proof's text holds nothing that steers a terminal, and reads back the same", () => {
  const rows = [{ index: 0, line: "a\\\u009b\u202e\u{e0041}é\n", path: [] }];
  const text = proofText({ checkpoint: "c\n", rows });
  assert.doesNotMatch(text, /[^\n -~é]/);
  assert.deepEqual(JSON.parse(text).rows, rows);
});
