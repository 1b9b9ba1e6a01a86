import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { pending, team } from "../support/approvers.ts";
import { BINARY, HEADER, MOCK_SERVER, Scratch, script, unixTest } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const call = (proxy) => proxy.call("allowed", { host: "h" });
const linux = (name, fn) => Deno.test({ name, ignore: Deno.build.os !== "linux", fn });

/** Another process, which takes a lock as every release does, and keeps it. */
async function holdLock(scratch, path) {
  const source = `import { DatabaseSync } from "node:sqlite";
    const database = new DatabaseSync(${JSON.stringify(path)});
    database.exec("PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    console.log("held");
    setInterval(() => database.isOpen, 1000);`;
  const holder = scratch.spawn(script(scratch.write("holder.js", source)));
  await eventually("the lock", () => holder.stdout.includes("held"));
  return holder;
}

unixTest("proxies write one chain while their lock's files are removed and replaced", async () => {
  for (const suffixes of [[""], ["-shm"], ["", "-shm", "-wal"]]) {
    await using scratch = new Scratch();
    const proxies = [];
    for (let round = 0; round < 3; round++) {
      proxies.push(scratch.wrap({ flags: ["--durability", "os"] }));
      const replies = await Promise.all(proxies.flatMap((proxy) => Array.from({ length: 100 }, () => call(proxy))));
      assert.deepEqual(replies.filter((reply) => reply.error), []);
      for (const suffix of suffixes) rmSync(`${scratch.log}.lock${suffix}`, { force: true });
      if (round === 1) renameSync(scratch.write("new", ""), `${scratch.log}.lock`);
    }
    await Promise.all(proxies.map((proxy) => proxy.close()));
    const { ok, rows } = await scratch.verify();
    assert.deepEqual([ok, rows], [true, 1200]);
  }
});

linux("a suspended holder of a new lock file is named, and all waiting calls are refused together", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  await call(proxy);
  await eventually("the result's row", () => scratch.entries().length === 2);
  for (const suffix of ["", "-shm", "-wal"]) rmSync(`${scratch.log}.lock${suffix}`);
  const holder = await holdLock(scratch, `${scratch.log}.lock`);
  holder.child.kill("SIGSTOP");
  // At 10 s for each batch of rows, these would outlast the test's patience.
  for (const { error } of await Promise.all(Array.from({ length: 200 }, () => call(proxy)))) {
    assert.match(error.message, new RegExp(`process ${holder.child.pid} .* is suspended, and has held its lock`));
  }
  assert.equal(scratch.entries().length, 2);
  holder.child.kill("SIGKILL");
  await holder.exited;
  assert.ok((await call(proxy)).result);
});

linux("an exit signs its rows, and does not wait out a suspended holder", async () => {
  await using scratch = new Scratch();
  await scratch.run(["init"]);
  const server = scratch.write("silent.js", "for await (const _ of Deno.stdin.readable) console.error('got');");
  const mapping = scratch.write(
    "m.yml",
    `${HEADER}tool_mappings:\n  allowed: { action_id: host.isolate, subject_param: host }`,
  );
  const proxy = scratch.spawn([BINARY, "wrap", "--home", ".warlog", "--mapping", mapping, "--", ...script(server)]);
  proxy.send({ id: 1, method: "tools/call", params: { name: "allowed", arguments: { host: "h" } } });
  await eventually("the call", () => proxy.stderr.includes("got"));
  (await holdLock(scratch, scratch.path(".warlog/audit.jsonl.lock"))).child.kill("SIGSTOP");
  proxy.child.kill("SIGTERM");
  assert.match((await proxy.exited).stderr, /holds its lock/);
  assert.doesNotMatch(proxy.stderr, /for 10 s/);
  assert.equal(scratch.read(".warlog/audit.jsonl.checkpoint").split("\n")[1], "1");
});

Deno.test("a damaged side file is named with its cure, and the cure works", async () => {
  const tool = "allowed: { action_id: host.isolate, subject_param: host, rate_limit: { calls: 99, per: 1h } }";
  await using scratch = new Scratch();
  await scratch.run(["init"]);
  const mapping = scratch.write("m.yml", `${HEADER}tool_mappings:\n  ${tool}`);
  async function session() {
    const proxy = scratch.spawn([BINARY, "wrap", "--home", ".warlog", "--mapping", mapping, "--", ...MOCK_SERVER]);
    proxy.send({ id: 1, method: "tools/call", params: { name: "allowed", arguments: { host: "h" } } });
    const { stdout, stderr } = await proxy.close();
    return stdout + stderr;
  }
  await session();
  await scratch.run(["rotate"]);
  const garbage = (name) => scratch.write(name, "garbage".repeat(600));
  const folder = (name) => mkdirSync(scratch.path(name));
  const noTables = (name) => {
    const database = new DatabaseSync(scratch.path(name));
    database.exec("PRAGMA user_version = 1");
    database.close();
  };
  const cases = ["lock", "limits", "rotation", "checkpoint", "checkpoint.lock"]
    .flatMap((side) => [[side, garbage], [side, folder]]);
  for (const [side, damage] of [...cases, ["frontier", folder], ["limits", noTables]]) {
    const name = `.warlog/audit.jsonl.${side}`;
    const remove = () => {
      for (const end of ["", "-wal", "-shm"]) rmSync(scratch.path(name + end), { force: true, recursive: true });
    };
    remove();
    damage(name);
    const said = await session();
    assert.match(said, new RegExp(`audit\\.jsonl\\.${side}[ :].*remove`), `${side}, ${damage.name}`);
    assert.doesNotMatch(said, /another log/);
    remove();
    assert.match(await session(), /"result"/, `${side}, ${damage.name}`);
  }
  assert.equal((await scratch.run(["verify"])).status, 0);
});

Deno.test("a damaged approval store is named with its cure", async () => {
  await using scratch = new Scratch();
  const { wrap, approvals } = team(scratch);
  const proxy = wrap();
  await pending(proxy, { user_id: "u" });
  scratch.write("audit.jsonl.approvals", "garbage".repeat(600));
  const cure = /audit\.jsonl\.approvals is damaged .*remove it/;
  assert.equal((await proxy.call("disable", { user_id: "u" })).error.code, -32000);
  await eventually("the warning", () => cure.test(proxy.stderr));
  assert.match((await approvals("list")).stderr, cure);
});
