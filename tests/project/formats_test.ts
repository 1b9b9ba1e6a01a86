// The fixture is a home as a build with policies left it, and the store to which it was shipped. Never write it anew.
// Its content is kept for the longest time that a policy allows, which ends in December 2036.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { HomeScratch } from "../support/home.ts";
import { testWithPostgres } from "../support/postgres.ts";
import { ROOT } from "../support/scratch.ts";

const FIXTURE = join(ROOT, "tests", "fixtures", "policy-home-1");
const CALLS = [
  ["files/read", "success", { path: "/srv/notes.txt" }],
  ["files/read", "denied", { path: "/srv/.env" }],
  ["files/write", "approved", { text: "one" }],
  ["files/write", "success", { text: "one" }],
  ["files/write", "approved", { text: "two" }],
  ["files/write", "success", { text: "three" }],
  ["claude-code/Bash", "success", { command: "ls" }],
];
const summary = ({ server, tool, outcome, content }) => [`${server}/${tool}`, outcome, content.arguments];

Deno.test("a home with a policy, content, gzipped segments, a passkey's decision and a grant opens and goes on", async () => {
  await using scratch = new HomeScratch();
  cpSync(FIXTURE, scratch.home, { recursive: true });
  assert.deepEqual((await scratch.calls("--content")).map(summary), CALLS);
  const trust = ["--key", join(FIXTURE, "verifier.key"), "--mapping", join(FIXTURE, "policy.yml"), "--json"];
  const report = async (file) => JSON.parse((await scratch.ok("verify", file, ...trust)).stdout);
  const proof = await report(join(FIXTURE, "call.proof.json"));
  assert.deepEqual([proof.approvals.checked, proof.content[0].text], [1, '{"text":"three"}']);

  const proxy = scratch.proxy();
  assert.ok((await proxy.call("read", { path: "/srv/more.txt" })).result);
  await proxy.close();
  const { ok, approvals, checkpoint } = await report(scratch.log);
  assert.deepEqual([ok, approvals.checked, checkpoint.laterRows], [true, 2, 0]);
});

testWithPostgres("the store of that home", async ({ cluster, step }) => {
  await step("opens, with its machine's key and its content", async ({ scratch }) => {
    const store = cluster.at(await cluster.emptyDatabase());
    await store.sql(gunzipSync(readFileSync(join(FIXTURE, "store.sql.gz"))).toString(), "owner");
    const run = async (...args) => (await scratch.run(args, { env: store.env("owner") })).stdout;
    assert.match(await run("store", "migrate"), /already/);
    assert.equal(JSON.parse(await run("verify", "--store", "--json")).checkpoint.rows, 15);
    const identity = join(FIXTURE, "keys", "content-key");
    const lines = await run("log", "--store", "--format", "jsonl", "--content", "--identity", identity);
    assert.deepEqual(lines.trim().split("\n").map((line) => summary(JSON.parse(line))), CALLS);
  });
});
