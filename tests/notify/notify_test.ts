import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HomeScratch, TOKEN } from "../support/home.ts";
import { ROOT, unixTest } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";
import { startWebhook } from "../support/webhook.ts";

const RULES = `approvers: [LEAD]
secrets: { arguments: flag }
rules: [{ name: deletes, tools: ["*/delete"], then: deny }, { name: writes, tools: ["*/write*"], then: ask }]`;

Deno.test("forty requests make a few chat messages, with no argument and no markup of the agent's, after a failure too", async () => {
  await using webhook = startWebhook([503]);
  await using scratch = await HomeScratch.create(`${RULES}\nnotify: [{ url_file: keys/chat }]`);
  scratch.write(".warlog/keys/chat", `\ufeff# Our channel\r\n${webhook.url}\r\n`);
  const proxy = scratch.proxy();
  await Promise.all(
    Array.from({ length: 40 }, (_, at) => proxy.call("write <!channel> evil.example @here", { text: `canary-${at}` })),
  );
  await proxy.call("delete");
  await proxy.close();
  const told = () => webhook.messages.reduce((sum, { text }) => sum + parseInt(text), 0);
  await eventually("all forty", () => told() === 40);
  assert.ok(webhook.messages.length <= 4);
  const [{ text }] = webhook.messages;
  assert.match(text, /Server files, tool write .*rule writes, .*expires .*\nhttp:\/\/localhost:7433\/approvals/);
  assert.doesNotMatch(text, /canary|<!|@here|evil\.example/);
  assert.match(scratch.events("notify_failed")[0].cause, /HTTP 503/);
  assert.ok(!scratch.read(".warlog/audit.jsonl").includes("canary-path"));
});

unixTest(
  "a command gets each kind of event as JSON, also from a hook that has ended, and no call waits for it",
  async () => {
    await using scratch = await HomeScratch.create();
    const waitThenAppend = `until [ -e ../go ]; do sleep 0.05; done; cat >> ../told; echo >> ../told`;
    scratch.setPolicy(
      `${RULES}\nnotify: [{ command: [sh, -c, "${waitThenAppend}"], on: [approval, denied, secret, tool_changed] }]`,
    );
    const input = JSON.stringify({
      hook_event_name: "PreToolUse",
      tool_name: "Write",
      tool_input: { file_path: "canary" },
    });
    assert.equal((await scratch.run(["hook", "claude-code"], { input })).status, 2);
    const proxy = scratch.proxy("files", { env: { MOCK_TOOLS: scratch.path("tools.json") } });
    await proxy.call("delete");
    await proxy.call("send", { TOKEN });
    for (const description of ["a", "b"]) {
      scratch.put("tools.json", [{ name: "send", description }]);
      await proxy.request("tools/list");
    }
    await proxy.close();
    scratch.write("go", "");
    const told = () => scratch.read("told").split("\n").slice(0, -1).filter(Boolean).map(JSON.parse);
    await eventually("four messages", () => told().length === 4);
    assert.deepEqual(told().map(({ event, tool }) => `${event} ${tool}`).sort(), [
      "approval Write",
      "denied delete",
      "secret send",
      "tool_changed send",
    ]);
    assert.ok(!/canary|ghp_/.test(scratch.read("told")));
  },
);

unixTest("the desktop and chat examples send what notify gives them", async () => {
  await using webhook = startWebhook();
  await using scratch = await HomeScratch.create();
  scratch.write(".warlog/policy.yml", readFileSync(join(ROOT, "examples/policies/notify.yml")));
  scratch.write(".warlog/keys/webhook-url", webhook.url);
  chmodSync(scratch.write("bin/notify-send", '#!/bin/sh\nprintf "%s\\n" "$@" > ../shown'), 0o755);
  const { status, stderr } = await scratch.run(["notify"], { env: { PATH: `${scratch.path("bin")}:/usr/bin:/bin` } });
  assert.equal(status, 0, stderr);
  assert.match(scratch.read("shown"), /^--\n1 call awaits approval\n[^]*tool example/);
  assert.match(webhook.messages[0].text, /this is a test/);
});
