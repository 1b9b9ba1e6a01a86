// Runs the commands of the two walk-throughs as they are printed. The test plays the agent, and edits the policy.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HomeScratch } from "../support/home.ts";
import { FILES } from "../support/hosts.ts";
import { testWithPostgres } from "../support/postgres.ts";
import { BINARY, ROOT, unixTest } from "../support/scratch.ts";

const blocksOf = (page) =>
  [...readFileSync(join(ROOT, "docs", page), "utf8").matchAll(/```\w+\n([^]*?)```/g)].map(([, text]) => text);

/** Runs a block of commands, with the first id that one printed in place of the next one's ID. Gives their output. */
async function run(scratch, block, more = {}) {
  const env = { PATH: `${dirname(BINARY)}:${Deno.env.get("PATH")}`, ...more };
  let output = "", id;
  for (const command of block.includes("<<") ? [block] : block.trim().split("\n")) {
    const typed = command.replace(" ID", ` ${id}`).replace("ssh-keygen", "ssh-keygen -N ''");
    const { status, stdout, stderr } = await scratch.spawn(["sh", "-ec", typed], { env }).close();
    assert.equal(status, 0, `${typed}\n${stdout}${stderr}`);
    id = /(?<=\s|warlog-mcp-)[0-9a-f]{8}/.exec(` ${stdout}`)?.[0] ?? id;
    output += stdout;
  }
  return output;
}

/** Plays Claude Code for one shell command, through the hooks that `on` installed. Gives whether the command ran. */
async function agentRuns(scratch, command) {
  const event = {
    session_id: "s",
    cwd: scratch.project,
    tool_name: "Bash",
    tool_input: { command },
    tool_use_id: crypto.randomUUID(),
  };
  for (const [name, more] of [["PreToolUse"], ["PostToolUse", { tool_response: { stdout: "done" } }]]) {
    const hook = scratch.spawn(["sh", "-c", scratch.get(".claude/settings.json").hooks[name][0].hooks[0].command]);
    hook.write(JSON.stringify({ ...event, hook_event_name: name, ...more }));
    if ((await hook.close()).status !== 0) return false;
  }
  return true;
}

function laptop() {
  const scratch = new HomeScratch();
  scratch.put(FILES["claude-code"], { mcpServers: { notes: scratch.working() } });
  mkdirSync(scratch.path(".ssh"));
  return scratch;
}

unixTest("the walk-through for a laptop", async () => {
  await using scratch = laptop();
  const [on, see, denyRule, tryIt, approver, askRule, approve, prove, off, ...rest] = blocksOf("laptop.md");
  const addRule = (rule) =>
    scratch.write(
      ".warlog/policy.yml",
      scratch.read(".warlog/policy.yml").replace(/^rules:\n/m, () => rule),
    );
  assert.match(await run(scratch, on), /built-in tools: audited/);
  assert.ok(await agentRuns(scratch, "cat README.md .env"));
  assert.match(await run(scratch, see), /Arguments[^]*cat README/);
  addRule(denyRule);
  assert.match(await run(scratch, tryIt), /^deny: [^]*allow -> deny/);
  await run(scratch, approver);
  addRule(askRule);
  assert.equal(await agentRuns(scratch, "git push"), false);
  await run(scratch, approve);
  assert.ok(await agentRuns(scratch, "git push"));
  assert.match(await run(scratch, prove), /rows proved[^]*verify\/success[^]*signatures hold on 1 decision\.\n$/);
  await run(scratch, off);
  assert.match(
    (await scratch.ok("log", "--events")).stdout,
    / on; claude-code 1 of 1 server and built-in tools\n[^]* off; claude-code 0 of 1 server\n/,
  );
  assert.deepEqual([scratch.events("coverage").at(-1).command, rest], ["off", []]);
});

testWithPostgres("the walk-through for a team", async ({ step }) => {
  await step("from the policy to the feed", async ({ scratch: office, store }) => {
    await using machine = laptop();
    const [prepare, rollOut, covered, incident, feed, ...rest] = blocksOf("team.md"), owner = store.env("owner");
    assert.match(await run(office, prepare, owner), /^mappings\/default.yml of a new home is valid/m);
    for (const name of ["policy.yml", "store-url"]) machine.write(`system/etc/warlog/${name}`, office.read(name));
    await run(machine, rollOut);
    assert.match(await run(office, covered, owner), /1 machine: 1 ok/);
    assert.equal(await agentRuns(machine, "cat .env"), false);
    await machine.ok("ship");
    assert.match(await run(office, incident, owner), /Arguments[^]*cat \.env[^]*rows verified/);
    // On a machine of the fleet, a person's variable serves for reading, and cannot redirect what the machine sends.
    assert.match(
      await run(machine, covered.replace("policy.yml", office.path("policy.yml")), owner),
      /1 machine: 1 ok/,
    );
    assert.match((await machine.run(["log", "--store"], { env: owner })).stdout, /rule credentials/);
    const shipped = await machine.run(["ship"], { env: owner });
    assert.deepEqual([shipped.status, /WARLOG_STORE_URL\w* is ignored/.test(shipped.stderr)], [0, true]);
    assert.equal((await office.run(["init"])).status, 0);
    const { stdout } = await office.run(["verify", "--store", "--json"], { env: owner });
    assert.deepEqual([JSON.parse(stdout).ok, JSON.parse(stdout).hmac], [true, false]);
    for (let runs = 0; runs < 2; runs++) await run(office, feed, owner);
    assert.deepEqual([JSON.parse(office.read("calls.ocsf")).api.operation, rest], ["Bash", []]);
  });
});
