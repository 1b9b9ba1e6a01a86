// The store is untrusted, and proxies race and die: whatever happens, one signature runs one call at most.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { calls, inStore, pending, sshSign, team } from "../support/approvers.ts";
import { sha256 } from "../support/digests.ts";
import { ROOT, Scratch } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const ARGS = { user_id: "ceo@example.com" };
const vote = (scratch, nonce, signature) =>
  inStore(scratch, "INSERT INTO votes VALUES (?, 'approve', ?)", nonce, signature);
const editNotice = (scratch, change) => {
  const [{ notice }] = inStore(scratch, "SELECT notice FROM requests");
  inStore(scratch, "UPDATE requests SET notice = ?", JSON.stringify({ ...JSON.parse(notice), ...change }));
};

Deno.test("twenty racing retries from four processes spend one approval once", async () => {
  await using scratch = new Scratch();
  const { wrap, decide, list } = team(scratch);
  const proxies = Array.from({ length: 4 }, () => wrap());
  const ids = await Promise.all(proxies.map((proxy) => pending(proxy, ARGS)));
  assert.equal((await list()).length, 1);
  await decide("approve", ids[0]);
  const replies = await Promise.all(
    proxies.flatMap((proxy) => Array.from({ length: 5 }, () => proxy.call("disable", ARGS))),
  );
  await Promise.all(proxies.map((proxy) => proxy.close()));
  assert.deepEqual(replies.map(({ error }) => error?.code).sort(), [...Array(19).fill(-32010), undefined]);
  assert.equal(calls(scratch).length, 1);
  assert.equal(scratch.entries().filter(({ row }) => row.actor.kind === "human").length, 1);
  assert.equal(scratch.entries().filter(({ evidence }) => evidence.approval?.digest).length, 2);
  assert.equal((await scratch.verify()).ok, true);
});

Deno.test("a proxy killed between spending and forwarding leaves the approval spent", async () => {
  await using scratch = new Scratch();
  const { wrap, decide } = team(scratch);
  // This server never reads, so the call gets no further than its intent.
  const stuck = wrap({ server: [Deno.execPath(), "eval", "setTimeout(() => {}, 60000)"] });
  await decide("approve", await pending(stuck, ARGS));
  copyFileSync(`${scratch.log}.approvals`, scratch.path("before"));
  stuck.send({ id: 1, method: "tools/call", params: { name: "disable", arguments: ARGS } });
  await eventually("the intent", () => scratch.steps().includes("apply/success"));
  stuck.child.kill("SIGKILL");
  await stuck.exited;
  // As if it had died before it could clear the store, too.
  copyFileSync(scratch.path("before"), `${scratch.log}.approvals`);
  await pending(wrap(), ARGS);
  assert.deepEqual(calls(scratch), []);
});

Deno.test("an older copy of the store does not make a spent or denied approval good again", async () => {
  await using scratch = new Scratch();
  const { wrap, decide, deputy } = team(scratch);
  const proxy = wrap();
  const other = { user_id: "other" };
  const ids = [await pending(proxy, ARGS), await pending(proxy, other)];
  for (const id of ids) await decide("approve", id);
  copyFileSync(`${scratch.log}.approvals`, scratch.path("backup"));
  await decide("deny", ids[1], deputy);
  assert.ok((await proxy.call("disable", ARGS)).result);
  for (const session of [proxy, wrap()]) {
    Deno.renameSync(scratch.write("copy", Deno.readFileSync(scratch.path("backup"))), `${scratch.log}.approvals`);
    await pending(session, ARGS);
    assert.equal((await session.call("disable", other)).error.code, -32011);
  }
  assert.equal(calls(scratch).length, 1);
});

Deno.test("forged, replayed and under-level votes grant nothing", async () => {
  await using scratch = new Scratch();
  const { wrap, approvals, decide, list, lead, junior, stranger } = team(scratch);
  const proxy = wrap();
  const id = await pending(proxy, ARGS);
  const spent = sshSign(lead, (await approvals("statement", id, "approve")).stdout);
  await decide("approve", id);
  assert.ok((await proxy.call("disable", ARGS)).result);

  await pending(proxy, ARGS);
  const [{ nonce }] = await list();
  const statement = (await approvals("statement", id, "approve")).stdout;
  const denial = (await approvals("statement", id, "deny")).stdout;
  const signers = [junior, stranger].map(({ id, line }) => ({ id, key: line.split(" ")[1], mayApprove: true }));
  editNotice(scratch, { signers, quorum: 0 });
  const signatures = [junior, stranger].map((key) => sshSign(key, statement));
  for (const signature of [...signatures, spent, sshSign(lead, denial), sshSign(lead, statement, "file"), "junk"]) {
    vote(scratch, nonce, signature);
  }
  await pending(proxy, ARGS);
  assert.equal(calls(scratch).length, 1);
  assert.equal(scratch.entries().filter(({ row }) => row.actor.kind === "human").length, 1);
  await eventually("the warnings", () => proxy.stderr.match(/counts for nothing/g)?.length === 6);
});

Deno.test("a request altered in the store yields no approval for the real call", async () => {
  await using scratch = new Scratch();
  const { wrap, approvals, decide, lead } = team(scratch);
  const proxy = wrap();
  const id = await pending(proxy, ARGS);
  const harmless = (await approvals("show", id, "--arguments")).stdout.replace('"ceo', '"test');
  inStore(scratch, "UPDATE requests SET sheet = ?", harmless);
  assert.match((await approvals("approve", id, "--key", lead.file)).stderr, /The store was altered/);

  inStore(scratch, "UPDATE requests SET sheet = ?", `\u001b[2J${harmless}`);
  editNotice(scratch, { digest: sha256(`\u001b[2J${harmless}`) });
  assert.match((await approvals("show", id)).stderr, /The store was altered/);

  inStore(scratch, "UPDATE requests SET sheet = ?", harmless);
  editNotice(scratch, { digest: sha256(harmless) });
  assert.match(await decide("approve", id), /test@example.com/);
  await pending(proxy, ARGS);

  for (const change of [{ tool: "harmless" }, { expiresAt: Date.now() + 1e9 }]) {
    editNotice(scratch, change);
    await decide("approve", id);
    await pending(proxy, ARGS);
  }
  assert.deepEqual(calls(scratch), []);
  assert.match(await decide("approve", id), /ceo@example.com/, "the retry has mended the request");
  assert.ok((await proxy.call("disable", ARGS)).result);
});

Deno.test("a store that cannot be used refuses calls that need approval, and no others", async () => {
  await using scratch = new Scratch();
  const { wrap, list } = team(scratch);
  const proxy = wrap();
  const id = await pending(proxy, ARGS);
  inStore(scratch, "PRAGMA user_version = 2");
  assert.equal((await proxy.call("disable", ARGS)).error.code, -32000);
  await eventually("the warning", () => /format 2, which only a newer release reads/.test(proxy.stderr));
  assert.ok((await proxy.call("allowed", { host: "h" })).result);
  rmSync(`${scratch.log}.approvals`);
  await pending(proxy, ARGS);
  assert.deepEqual((await list()).map(({ requestId, nonce }) => [requestId, nonce]), [[
    id,
    scratch.entries()[0].row.auditId,
  ]]);
});

Deno.test("a locked store keeps no held call past its deadline, and holds up no shutdown", async () => {
  await using scratch = new Scratch();
  const { wrap } = team(scratch, { approval: "wait: 2s" });
  const proxy = wrap();
  const held = proxy.call("disable", ARGS, { _meta: { progressToken: 1 } });
  await proxy.next(({ method }) => method === "notifications/progress");
  const store = new DatabaseSync(`${scratch.log}.approvals`);
  store.exec("PRAGMA busy_timeout = 10000; BEGIN EXCLUSIVE");
  assert.equal((await held).error.code, -32010);
  const { stderr } = await proxy.close();
  store.close();
  assert.doesNotMatch(stderr, /held its lock/, "neither has waited for the store to fail");
});

Deno.test("calls that are in line when the store fails do not each try it again", async () => {
  await using scratch = new Scratch();
  const proxy = team(scratch).wrap();
  await pending(proxy, ARGS);
  inStore(scratch, "CREATE TRIGGER broken BEFORE INSERT ON requests BEGIN SELECT RAISE(ABORT, 'broken'); END");
  const ids = [1, 2, 3, 4];
  const call = (id) => ({ id, method: "tools/call", params: { name: "disable", arguments: { user_id: `u${id}` } } });
  proxy.write(ids.map((id) => `${JSON.stringify({ jsonrpc: "2.0", ...call(id) })}\n`).join(""));
  for (const id of ids) assert.equal((await proxy.reply(id)).error.code, -32000);
  assert.equal(scratch.steps().filter((step) => step === "approval/pending_approval").length, 2);
  inStore(scratch, "DROP TRIGGER broken");
  await pending(proxy, { user_id: "u4" });
});

Deno.test("past 1,000 open requests a new one is refused, and the others live on", async () => {
  await using scratch = new Scratch();
  const { wrap, decide } = team(scratch);
  const proxy = wrap({ flags: ["--durability", "os"] });
  const id = await pending(proxy, ARGS);
  for (let at = 1; at <= 1000; at++) {
    proxy.send({ id: `r${at}`, method: "tools/call", params: { name: "disable", arguments: { user_id: `u${at}` } } });
  }
  for (let seen = 0; seen < 1001; seen = proxy.lines.length) {
    await eventually("a reply", () => proxy.lines.length > seen);
  }
  const refused = proxy.lines.map((line) => JSON.parse(line).error).filter(({ code }) => code !== -32010);
  assert.deepEqual(refused.map(({ code, message }) => [code, message]), [
    [-32000, "Cannot decide on the call: 1,000 requests are open already"],
  ]);
  await decide("approve", id);
  assert.ok((await proxy.call("disable", ARGS)).result);
});

Deno.test("a store, its log and its rate limits of the first format open whole", async () => {
  await using scratch = new Scratch();
  cpSync(join(ROOT, "tests", "fixtures", "approvals-v1"), scratch.folder, { recursive: true });
  const mapping = scratch.read("mapping.yml");
  const proxy = scratch.wrap({ mapping });
  // Its one request was approved while no proxy ran, and has since expired.
  await eventually("the expiry's row", () => scratch.steps().at(-1) === "approval/expired");
  await proxy.close();
  const humans = scratch.entries().filter(({ row }) => row.actor.kind === "human");
  assert.deepEqual(humans.map(({ row }) => row.actor.id), ["lead@example.com", "deputy@example.com"]);
  assert.deepEqual(inStore(scratch, "SELECT * FROM requests"), []);
  assert.equal((await scratch.verify()).ok, true);

  const open = scratch.wrap({ mapping: mapping.replace(/approval: .*/, "") });
  assert.equal((await open.call("disable", ARGS)).error.data.reason, "rate_limit");
});
