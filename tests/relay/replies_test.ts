import assert from "node:assert/strict";
import { pending, team } from "../support/approvers.ts";
import { cancel, line, toolCall } from "../support/messages.ts";
import { BINARY, HEADER, Scratch, unixTest } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const statuses = (scratch) =>
  scratch.entries().flatMap(({ row, evidence }) => row.phase === "apply" ? [] : `${row.outcome}/${evidence.status}`);

/** Has the server write a text, as a server does of its own accord. */
const serverWrites = (proxy, raw) => proxy.request("ping", { arguments: { raw } });

const BROKEN = [
  '{"jsonrpc":"2.0","id":ID}',
  '{"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}',
  '{"jsonrpc":"2.0","id":ID,"method":5,"result":{}}',
  '[{"jsonrpc":"2.0","id":ID,"result":{}},1]',
  '{"result":{},"jsonrpc":"2.0","id":ID',
  '{\n  "jsonrpc": "2.0",\n  "id": ID,\n  "result": {}\n}',
  '{"result":{"text":"two\nlines"},"jsonrpc":"2.0","id":ID}',
  'Working...{"jsonrpc":"2.0","id":ID,"result":{}}',
  '{"jsonrpc":"2.0","method":"notifications/x"}{"jsonrpc":"2.0","id":ID,"result":{}}',
  `{"jsonrpc":"2.0","id":ID,"result":${"[".repeat(300)}${"]".repeat(300)}}`,
];

Deno.test("a broken reply becomes an error for the call that waits for it", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  for (const [id, reply] of BROKEN.entries()) {
    proxy.send(toolCall(id, "allowed", { silent: true, raw: `${reply.replace("ID", id)}\n` }));
    await proxy.request("ping");
  }
  for (const id of BROKEN.keys()) assert.equal((await proxy.reply(id)).error.code, -32603, BROKEN[id]);
  await proxy.close();
  assert.deepEqual(statuses(scratch), BROKEN.map(() => "failure/no_answer"));
});

Deno.test("a server's debug copy of a reply, or its log line with an id, does not end the call", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  const real = line({ id: 1, result: { content: [] } });
  proxy.send(toolCall(1, "allowed", { silent: true, raw: `{"id":1,"level":"info"}\nSending: ${real}${real}` }));
  await proxy.reply(1);
  assert.equal((await proxy.close()).stdout, real);
  assert.deepEqual(statuses(scratch), ["success/complete"]);
});

Deno.test("a reply is credited though its id is quoted or its method is null", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  proxy.send(toolCall(2, "allowed", { silent: true, raw: line({ id: "2", result: {} }) }));
  proxy.send(toolCall(3, "allowed", { silent: true, raw: line({ id: 3, method: null, result: {} }) }));
  for (const id of [2, 3]) assert.ok((await proxy.next((message) => message.id === id)).result);
  await proxy.close();
  assert.deepEqual(statuses(scratch), ["success/complete", "success/complete"]);
});

unixTest("a result with a Latin-1 byte reaches the client, and is a success", async () => {
  await using scratch = new Scratch();
  const answer = String.raw`read line; printf '{"jsonrpc":"2.0","id":1,"result":{"text":"caf\351"}}\n'; read line`;
  const proxy = scratch.wrap({ server: ["sh", "-c", answer] });
  assert.equal((await proxy.request("tools/call", { name: "allowed" }, 1)).result.text, "caf\ufffd");
  await proxy.close();
  assert.deepEqual(statuses(scratch), ["success/complete"]);
});

Deno.test("a cancelled call's late reply is not credited to the next call with its id", async () => {
  await using scratch = new Scratch();
  const { wrap, decide } = team(scratch);
  const proxy = wrap();
  const args = { user_id: "u", silent: true };
  await decide("approve", await pending(proxy, args));
  proxy.write([toolCall(7, "allowed", { silent: true }), cancel(7), toolCall(7, "disable", args)].map(line).join(""));
  const { id } = JSON.parse(await eventually("the approved call", () => scratch.received()[2]));
  assert.ok(Number.isInteger(id) && id !== 7 && id < 2 ** 31);
  const late = line({ id: 7, result: { resultType: "input_required", requestState: "s" } });
  await serverWrites(proxy, late + line({ id, result: { content: [] } }));
  assert.deepEqual((await proxy.reply(7)).result, { content: [] });
  await pending(proxy, args, { requestState: "s" });
  assert.ok(statuses(scratch).includes("expired/late_input_required"));
});

Deno.test("a cancellation and a subscription's events follow a substitute id", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  const params = { arguments: { silent: true } };
  proxy.write(
    [{ id: "5", method: "ping", params }, { id: 5, method: "subscriptions/listen", params }].map(line).join(""),
  );
  const { id } = JSON.parse(await eventually("the subscription", () => scratch.received()[1]));
  const event = (id) => ({ _meta: { "io.modelcontextprotocol/subscriptionId": id } });
  await serverWrites(proxy, line({ method: "notifications/x", params: event(id) }));
  assert.deepEqual((await proxy.next()).params, event(5));
  proxy.send(cancel(5));
  assert.equal(await eventually("the cancellation", () => scratch.received()[3]), line(cancel(id)).trim());
});

Deno.test("the proxy's own requests have ids of the client's type", async () => {
  for (const first of [1, "a"]) {
    await using scratch = new Scratch();
    const mapping = `${HEADER}tool_mappings: { t: { action_id: host.isolate, subject_param: h, pin: "sha256:${
      "0".repeat(64)
    }" } }`;
    const proxy = scratch.wrap({ mapping });
    await proxy.request("ping", {}, first);
    await proxy.request("tools/call", { name: "t" }, first);
    const { id, method } = JSON.parse(scratch.received()[1]);
    assert.deepEqual([method, typeof id], ["tools/list", typeof first]);
  }
});

Deno.test("a 2025-11-25 task is followed until its result passes", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  const state = { taskId: "t", status: "completed" };
  await proxy.call("allowed", { result: { task: { ...state, status: "working" } } });
  await serverWrites(proxy, line({ method: "notifications/tasks/status", params: state }));
  await proxy.request("tasks/get", { taskId: "t", arguments: { result: state } });
  await proxy.request("tasks/result", { taskId: "t", arguments: { result: { content: [], isError: true } } });
  await proxy.close();
  assert.deepEqual(statuses(scratch), ["expired/task", "failure/task_tool_error"]);
});

Deno.test("progress keeps rising when the server's own starts at 0 after a held call's", async () => {
  await using scratch = new Scratch();
  const { wrap, decide, list } = team(scratch, { approval: "wait: 1m" });
  const proxy = wrap();
  const report = (progress) => line({ method: "notifications/progress", params: { progressToken: "p", progress } });
  const raw = report(0) + report(50);
  const reply = proxy.call("disable", { user_id: "u", raw }, { _meta: { progressToken: "p" } });
  await proxy.next(({ params }) => params?.message === "Waiting for approval");
  await decide("approve", (await list())[0].requestId);
  assert.ok((await reply).result);
  const values = proxy.lines.flatMap((text) => JSON.parse(text).params?.progress ?? []);
  assert.ok(values.length >= 3 && values.every((value, at) => value > (values[at - 1] ?? 0)), values.join());
  assert.equal(proxy.lines.at(-2), report(50).trim());
});

Deno.test("calls that wait for approval take a bounded amount of memory together", async () => {
  await using scratch = new Scratch();
  const proxy = team(scratch, { approval: "wait: 1m" }).wrap();
  const _meta = { padding: "x".repeat(24 * 1024 * 1024) };
  for (const id of [1, 2, 3]) {
    proxy.send({ id, method: "tools/call", params: { name: "disable", arguments: { user_id: `u${id}` }, _meta } });
  }
  const { id, error } = await proxy.next();
  assert.deepEqual([id, error.code], [3, -32000]);
  assert.match(error.message, /more than 64 MiB/);
  assert.ok(scratch.entries().some(({ row }) => row.auditId === error.data.auditId));
});

Deno.test("calls that queue for the server do not leave past their rate limit, and a ping passes them", async () => {
  await using scratch = new Scratch();
  const tool = "action_id: host.isolate, subject_param: h";
  const mapping = `${HEADER}tool_mappings:
  pinned: { ${tool}, pin: "sha256:${"0".repeat(64)}" }
  send: { ${tool}, rate_limit: { calls: 2, per: 1h } }\n`;
  const proxy = scratch.wrap({ mapping, env: { MOCK_SILENT: "tools/list" } });
  proxy.write([toolCall(0, "pinned"), toolCall(1, "send"), toolCall(2, "send"), cancel(1)].map(line).join(""));
  await proxy.request("ping");
  // Neither call has taken a slot, so another proxy can.
  assert.ok((await scratch.wrap({ mapping }).call("send")).result);
  proxy.send(toolCall(3, "send"));
  await serverWrites(proxy, line({ id: JSON.parse(scratch.received()[0]).id, result: { tools: [] } }));
  assert.ok((await proxy.reply(2)).result);
  assert.equal((await proxy.reply(3)).error.data.reason, "rate_limit");
});

unixTest("after a signal, rows and checkpoint are stored while a slow server is still exiting", async () => {
  await using scratch = new Scratch();
  await scratch.run(["init"]);
  const server = ["sh", "-c", "trap '' INT TERM; read line; echo >received; sleep 60"];
  const proxy = scratch.spawn([BINARY, "wrap", "--home", scratch.path(".warlog"), "--", ...server]);
  proxy.send(toolCall(1, "slow"));
  await eventually("the call", () => scratch.read("received"));
  proxy.child.kill("SIGINT");
  await eventually("the checkpoint", () => scratch.read(".warlog/audit.jsonl.checkpoint").split("\n")[1] === "2");
  assert.equal(proxy.child.exitCode, null);
  assert.match(scratch.read(".warlog/audit.jsonl"), /"status":"no_answer"/);
});
