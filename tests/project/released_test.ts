// The two promises: what the released build stored opens with today's, also while the old one still runs.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { compile } from "../../scripts/release/compile.ts";
import { binaryName, hostTarget } from "../../scripts/release/targets.ts";
import { calls, makeKey } from "../support/approvers.ts";
import { HomeScratch } from "../support/home.ts";
import { FILES, fixture } from "../support/hosts.ts";
import { testWithPostgres } from "../support/postgres.ts";
import { BINARY, MOCK_SERVER, ROOT, WINDOWS } from "../support/scratch.ts";

const RELEASE = "0c4811b";
const FOLDER = join(ROOT, "dist", "released", RELEASE);
const OLD = join(FOLDER, binaryName(hostTarget()));
const available = !WINDOWS && spawnSync("git", ["cat-file", "-e", `${RELEASE}^{commit}`], { cwd: ROOT }).status === 0;

async function oldHome() {
  if (!existsSync(OLD)) {
    mkdirSync(FOLDER, { recursive: true });
    execFileSync("sh", ["-c", `git archive ${RELEASE} src | tar -x -C "$0"`, FOLDER], { cwd: ROOT });
    await compile(hostTarget(), FOLDER, "stable", join(FOLDER, "src", "main.ts"));
  }
  const scratch = new HomeScratch();
  scratch.old = async (args, options) => {
    const result = await scratch.spawn([OLD, ...args], options).close();
    assert.equal(result.status, 0, result.stderr);
    return result.stdout;
  };
  scratch.oldProxy = (options) =>
    scratch.spawn([OLD, "wrap", "--home", scratch.home, "--name", "files", "--", ...MOCK_SERVER], options);
  await scratch.old(["init"]);
  scratch.lead = makeKey(scratch, "lead");
  scratch.mapping = scratch.write(
    ".warlog/mappings/files.yml",
    `${scratch.read(".warlog/mappings/default.yml")}
approvers: [{ id: ${scratch.lead.id}, level: senior, key: ${scratch.lead.line} }]
tool_mappings:
  pay: { action_id: x.bank.pay, approval: {} }
  limited: { action_id: x.bank.limited, rate_limit: { calls: 1, per: 1h } }`,
  );
  return scratch;
}

const idOf = async (reply) => (await reply).error.data.requestId;
const codeOf = async (reply) => (await reply).error?.code ?? "ran";

Deno.test({
  name: "a released home, its log, approvals, proof and hosts' entries open today, beside a released proxy",
  ignore: !available,
}, async () => {
  await using scratch = await oldHome();
  for (const host of Object.keys(FILES)) scratch.write(FILES[host], fixture("original", host));
  const configs = () => Object.values(FILES).map((name) => scratch.read(name)), originals = configs();
  await scratch.old(["on", "--auto"]);
  const old = scratch.oldProxy(), pay = (proxy, to) => proxy.call("pay", { to });
  const [signed, open, refused] = [await idOf(pay(old, "a")), await idOf(pay(old, "b")), await idOf(pay(old, "c"))];
  await scratch.old(["approvals", "approve", signed, "--key", scratch.lead.file]);
  await old.call("limited");
  await scratch.old(["rotate"]);
  const { error: { data: { auditId } } } = await old.call("limited");
  const key = (await scratch.old(["checkpoint", "--print-key"])).trim();
  await scratch.old(["prove", auditId, "--output", "old.proof.json"]);

  await scratch.ok("verify", "old.proof.json", "--key", key);
  const today = scratch.proxy();
  assert.deepEqual([await codeOf(pay(today, "a")), await codeOf(pay(old, "a")), await codeOf(today.call("limited"))], [
    "ran",
    -32010,
    -32011,
  ]);
  await scratch.approve(open);
  await scratch.ok("approvals", "deny", refused, "--reason", "No.", "--key", scratch.lead.file);
  assert.deepEqual([await codeOf(pay(old, "b")), await codeOf(pay(today, "b")), await codeOf(pay(old, "c"))], [
    "ran",
    -32010,
    -32011,
  ]);
  await Promise.all([old.close(), today.close()]);
  assert.equal(calls(scratch).length, 3);
  await scratch.verifies("--mapping", scratch.mapping);
  await scratch.old(["verify"]);
  const [oldKeys, newKeys] = [
    await scratch.old(["log", "--format", "jsonl"]),
    (await scratch.ok("log", "--format", "jsonl")).stdout,
  ]
    .map((text) => Object.keys(JSON.parse(text.split("\n")[0])));
  assert.deepEqual(oldKeys.filter((name) => !newKeys.includes(name)), []);

  await scratch.ok("status", "--check");
  await scratch.ok("sync");
  assert.ok(!existsSync(scratch.path(".warlog/policy.yml")));
  await scratch.ok("off");
  assert.deepEqual(configs(), originals);
});

Deno.test({ name: "every command and flag of the release is still there", ignore: !available }, async () => {
  await using scratch = await oldHome();
  const commands = [...(await scratch.old(["--help"])).matchAll(/^ {2}([a-z]+) {2}/gm)].map(([, name]) => name);
  assert.ok(commands.length > 15);
  for (const name of commands) {
    const flagsIn = (help) => help.match(/(?<=^ +)--[\w-]+/gm) ?? [],
      now = flagsIn((await scratch.ok(name, "--help")).stdout);
    assert.deepEqual(flagsIn(await scratch.old([name, "--help"])).filter((flag) => !now.includes(flag)), [], name);
  }
});

if (available) {
  testWithPostgres("a released host ships and gets approvals, before and after store migrate", async ({ cluster }) => {
    await using scratch = await oldHome();
    const store = await cluster.store(OLD), env = store.env("web");
    const as = async (role, ...args) => {
      const result = await scratch.spawn([BINARY, ...args], { env: store.env(role) }).close();
      assert.equal(result.status, 0, result.stderr);
      return result.stdout;
    };
    const old = scratch.oldProxy({ env }), id = await idOf(old.call("pay"));
    await scratch.old(["ship"], { env });
    assert.match(await as("owner", "store", "migrate"), /now up to date/);
    await as("approver", "approvals", "approve", id, "--key", scratch.lead.file);
    assert.equal(await codeOf(old.call("pay")), "ran");
    const restarted = scratch.oldProxy({ env });
    await as("approver", "approvals", "deny", await idOf(restarted.call("pay")), "--key", scratch.lead.file);
    assert.equal(await codeOf(restarted.call("pay")), -32011);
    await Promise.all([old.close(), restarted.close()]);
    await scratch.old(["ship"], { env });
    assert.match(await as("reader", "verify", "--store"), new RegExp(`${scratch.entries().length} rows verified`));
  });
}
