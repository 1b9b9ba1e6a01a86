import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { CODEX_REQUIREMENTS, FILES, furnished, MANAGED } from "../support/hosts.ts";
import { unixTest } from "../support/scratch.ts";

const HOOKED = ["claude-code", "codex", "gemini"];
const SETTINGS = ".claude/settings.json";
const OWN = { matcher: "Bash", hooks: [{ type: "command", command: "lint" }] };

async function builtin(scratch) {
  const { builtin } = JSON.parse((await scratch.run(["status", "--json"], { cwd: scratch.project })).stdout);
  return Object.fromEntries(builtin.map(({ host, state, reason }) => [host, `${state}: ${reason}`]));
}

unixTest("on --builtin puts hooks beside the user's, sync keeps them, and off takes them out to the byte", async () => {
  await using scratch = furnished(HOOKED);
  scratch.write(
    SETTINGS,
    `\ufeff${JSON.stringify({ hooks: { PreToolUse: [OWN] } }, null, "\t").replaceAll("\n", "\r\n")}`,
  );
  const before = scratch.snapshot();
  assert.match((await scratch.ok("on")).stdout, /on --builtin/);
  await scratch.ok("status", "--check");
  assert.match(
    (await scratch.ok("on", "--builtin")).stdout,
    /left +built-in tools: Codex skips the hooks until you trust/,
  );
  const installed = scratch.snapshot();
  const [own, { hooks: [ours] }] = scratch.get(SETTINGS).hooks.PreToolUse;
  assert.deepEqual([own, ours.onFailure], [OWN, "block"]);
  assert.ok(!scratch.read(FILES.codex).includes("trusted_hash"));
  assert.equal((await scratch.run(["status", "--check"])).status, 1);

  await scratch.ok("on");
  await scratch.ok("sync");
  assert.deepEqual(scratch.snapshot(), installed);
  await scratch.ok("off", "--only", "notes");
  assert.match((await builtin(scratch)).gemini, /^audited/);
  await scratch.ok("off");
  assert.deepEqual(scratch.snapshot(), before);

  await scratch.ok("on", "--builtin");
  scratch.put(SETTINGS, {});
  assert.match((await builtin(scratch))["claude-code"], /hooks are gone/);
  await scratch.ok("sync");
  assert.match((await builtin(scratch))["claude-code"], /^audited/);
  await scratch.ok("off", "--builtin");
  assert.deepEqual([scratch.get(SETTINGS), (await scratch.states()).notes], [{}, "audited"]);
});

unixTest("status sees each way in which a hook is kept from running", async () => {
  await using scratch = furnished(HOOKED);
  await scratch.ok("on", "--builtin");
  const { command } = scratch.get(FILES.gemini).hooks.BeforeTool[0].hooks[0];
  const key = `${scratch.path(".codex/hooks.json")}:pre_tool_use:0:0`;
  const steps = [
    [
      "claude-code",
      () => scratch.put("project/.claude/settings.json", { disableAllHooks: true }),
      /project.*sets disableAllHooks/,
    ],
    [
      "claude-code",
      () => scratch.edit(SETTINGS, ({ hooks }) => hooks.PreToolUse[0].matcher = "Read"),
      /no PreToolUse hook of ours/,
    ],
    [
      "gemini",
      () => scratch.edit(FILES.gemini, (all) => all.hooksConfig = { disabled: [command] }),
      /hooksConfig.disabled/,
    ],
    [
      "gemini",
      () => scratch.edit(FILES.gemini, (all) => all.hooksConfig = { enabled: false }),
      /hooksConfig.enabled to false/,
    ],
    [
      "codex",
      () => scratch.write(FILES.codex, `[hooks.state."${key}"]\ntrusted_hash = "sha256:00"`),
      /until you trust/,
    ],
    ["codex", () => scratch.write(FILES.codex, `[hooks.state."${key}"]\nenabled = false`), /is disabled/],
    ["codex", () => scratch.write(FILES.codex, "features.hooks = false"), /features.hooks to false/],
  ];
  for (const [host, change, reason] of steps) {
    change();
    assert.match((await builtin(scratch))[host], new RegExp(`^unaudited: .*${reason.source}`));
  }
});

unixTest("Gemini CLI's hook refuses even if its program is killed", async () => {
  await using scratch = furnished(["gemini"]);
  await scratch.ok("on", "--builtin");
  const { command } = scratch.get(FILES.gemini).hooks.BeforeTool[0].hooks[0];
  const { status, stderr } = await scratch.spawn(["sh", "-c", command.replace(/^\S+/, () => "sh -c 'kill -9 $$'")])
    .close();
  assert.deepEqual([status, /the hook failed/.test(stderr)], [2, true]);
});

unixTest(
  "--managed writes files that all users can read, in place of the user's hooks, and off restores them",
  async () => {
    await using scratch = furnished(HOOKED);
    scratch.write(CODEX_REQUIREMENTS, '# Ours\nallowed_approval_policies = ["never"]\n');
    const before = scratch.snapshot();
    await scratch.ok("on", "--builtin");
    await scratch.ok("on", "--builtin", "--managed");
    assert.deepEqual(Object.values(await builtin(scratch)), Array(3).fill("audited: null"));
    assert.deepEqual([scratch.read(SETTINGS), scratch.get(CODEX_REQUIREMENTS).features], ["", { hooks: true }]);
    assert.equal(statSync(scratch.path(MANAGED, "managed-settings.json")).mode & 0o777, 0o644);
    assert.ok(!scratch.read(`${MANAGED}/managed-settings.json`).includes(".warlog"));
    await scratch.ok("off");
    assert.deepEqual(scratch.snapshot(), before);
  },
);
