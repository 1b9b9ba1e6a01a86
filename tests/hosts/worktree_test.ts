import assert from "node:assert/strict";
import { mkdirSync, rmSync } from "node:fs";
import { copyLaunch } from "../../src/hosts/copy_launch.ts";
import { thisMachine } from "../../src/hosts/node/machine.ts";
import { FILES, HostScratch } from "../support/hosts.ts";

const MAIN = { command: "notes-mcp", args: ["--main"], env: { ONLY_MAIN: "1", PATH: "/x:${PATH}" } };
const OWN = { command: "notes-mcp", args: ["${BRANCH}", "${NONE:-d}", "${ONLY_MAIN}"], env: { OWN: "${BRANCH}" } };
const WIKI = { type: "http", url: "https://wiki.example/mcp", headers: { Authorization: "Bearer ${BRANCH}" } };

/** A trusted repository whose approved server `notes` has a copy. */
async function repository(mcpServers = {}) {
  const scratch = new HostScratch();
  scratch.put(FILES["claude-code"], { mcpServers, projects: { [scratch.project]: { hasTrustDialogAccepted: true } } });
  scratch.put("project/.mcp.json", { mcpServers: { notes: MAIN } });
  scratch.put("project/.claude/settings.local.json", { enableAllProjectMcpServers: true });
  mkdirSync(scratch.path("project", ".git"));
  await scratch.ok("on");
  return scratch;
}

/** Writes what `git worktree add` writes, and the worktree's servers. */
function addWorktree(scratch, folder, mcpServers) {
  scratch.write("project/.git/worktrees/w/commondir", "../..\n");
  scratch.write("project/.git/worktrees/w/gitdir", `${scratch.path(folder, ".git")}\n`);
  scratch.write(`${folder}/.git`, `gitdir: ${scratch.path("project/.git/worktrees/w")}\r\n`);
  if (mcpServers) scratch.put(`${folder}/.mcp.json`, { mcpServers });
}

function launchIn(scratch, folder, name = "notes") {
  const machine = { ...thisMachine(scratch.path("system")), userFolder: scratch.folder, variable: () => undefined };
  return copyLaunch(machine, scratch.path(folder), name, { BRANCH: "b", ONLY_MAIN: "1" });
}

const serverOf = ({ args }) => args.slice(args.indexOf("--") + 1);

Deno.test("in a worktree or subfolder, a copy stands for the server that is declared there", async () => {
  await using scratch = await repository();
  addWorktree(scratch, "tree", { notes: OWN });
  scratch.put("project/sub/.mcp.json", { mcpServers: { notes: OWN } });
  for (const folder of ["tree", "tree/deep", "project/sub/deep"]) {
    const launch = launchIn(scratch, folder);
    assert.deepEqual(serverOf(launch), ["notes-mcp", "b", "d", "${ONLY_MAIN}"]);
    assert.deepEqual([...launch.env], [["ONLY_MAIN", undefined], ["OWN", "b"]]);
  }
  for (const folder of ["project", "project/plain", "elsewhere"]) assert.equal(launchIn(scratch, folder), undefined);
  addWorktree(scratch, "tree", { notes: MAIN });
  assert.equal(launchIn(scratch, "tree"), undefined);
  addWorktree(scratch, "tree", { notes: WIKI });
  assert.ok(launchIn(scratch, "tree").args.includes(WIKI.url));
  assert.equal(launchIn(scratch, "tree").env.get("WARLOG_HEADER_1"), "Bearer b");
});

Deno.test("a copy does not start where the host would run no server of its name", async () => {
  await using scratch = await repository();
  addWorktree(scratch, "tree");
  assert.match(launchIn(scratch, "tree").reason, /no \.mcp\.json there or above declares it/);
  scratch.write("tree/.mcp.json", "{");
  assert.match(launchIn(scratch, "tree").reason, /cannot be read/);
  for (const notes of [MAIN, OWN]) {
    addWorktree(scratch, "tree", { notes });
    scratch.put("tree/.claude/settings.json", { disabledMcpjsonServers: ["notes"] });
    assert.match(launchIn(scratch, "tree").reason, /rejected/);
  }
  scratch.put("tree/.claude/settings.json", { deniedMcpServers: [{ serverName: "notes" }] });
  assert.match(launchIn(scratch, "tree").reason, /blocks its name/);
  rmSync(scratch.path("tree", ".claude"), { recursive: true });
  scratch.put("project/.claude/settings.local.json", {});
  scratch.put("project/.claude/settings.json", { enableAllProjectMcpServers: true });
  assert.match(launchIn(scratch, "tree").reason, /not approved/);
});

Deno.test("in a worktree that declares none, a copy stands for the user's server of its name", async () => {
  await using scratch = await repository({ notes: { command: "mine" } });
  addWorktree(scratch, "tree");
  assert.deepEqual(serverOf(launchIn(scratch, "tree")), ["mine"]);
});

Deno.test("status lists a worktree's own servers, and no copy hides one that the proxy cannot run", async () => {
  await using scratch = await repository();
  const states = async () =>
    JSON.parse((await scratch.ok("status", "--json")).stdout).servers
      .map(({ name, project, state }) => `${project === scratch.project ? "main" : "tree"} ${name} ${state}`);
  addWorktree(scratch, "tree", { notes: OWN, extra: OWN });
  assert.deepEqual(await states(), ["main notes audited", "tree notes audited", "tree extra unaudited"]);
  addWorktree(scratch, "tree", { notes: { type: "http", url: WIKI.url } });
  assert.match((await scratch.ok("sync")).stderr, /removed +notes[^]*its copy would hide the server in .*OAuth/);
  assert.deepEqual(await states(), ["main notes unaudited", "tree notes unaudited"]);
  rmSync(scratch.path("tree"), { recursive: true });
  await scratch.ok("sync");
  assert.deepEqual(await states(), ["main notes audited"]);
});
