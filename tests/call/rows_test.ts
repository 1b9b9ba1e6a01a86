import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { hmac, sha256, sortedJson } from "../support/digests.ts";
import { cancel, rawCall, toolCall } from "../support/messages.ts";
import { HEADER, MAPPING, SALT, Scratch, SECRET } from "../support/scratch.ts";
import { sharedData, testWithData } from "../support/shared_data.ts";

const published = (name) => JSON.parse(readFileSync(sharedData("warlog", name), "utf8"));

Deno.test("each policy gives its rows and its reply, and only allowed calls reach the server", async () => {
  await using scratch = new Scratch();
  const mapping = `${MAPPING}  waived: { action_id: ip.block, subject_param: ip, approval: { required: false } }\n`;
  const proxy = scratch.wrap({ mapping });
  const replies = {};
  for (const tool of ["allowed", "waived", "approved", "pending", "denied", "listed", "other", "other"]) {
    replies[tool] = await proxy.call(tool, { user_id: "u1" });
  }
  const { status, stderr } = await proxy.close();
  assert.equal(status, 0);
  assert.deepEqual(scratch.entries().map(({ row, evidence }) => `${evidence.tool} ${row.phase}/${row.outcome}`), [
    "allowed apply/success",
    "allowed verify/success",
    "waived apply/success",
    "waived verify/success",
    "approved approval/success",
    "approved apply/success",
    "approved verify/success",
    "pending approval/pending_approval",
    "denied approval/denied",
  ]);
  const [pending, denied] = scratch.entries().slice(-2).map(({ row }) => row);
  const data = { auditId: pending.auditId, requestId: pending.idempotencyKey };
  assert.deepEqual(replies.pending.error, { code: -32010, message: "Needs a senior analyst.", data });
  assert.deepEqual(replies.denied.error, { code: -32011, message: "Never.", data: { auditId: denied.auditId } });
  const ran = scratch.received().map((text) => JSON.parse(text).params.name);
  assert.deepEqual(ran, ["allowed", "waived", "approved", "listed", "other", "other"]);
  for (const tool of ran) assert.equal(replies[tool].result.content[0].text, '{"user_id":"u1"}');
  assert.deepEqual(stderr.match(/the tool "\w+" is not in the mapping/g), ['the tool "other" is not in the mapping']);
});

Deno.test("a line is signed, linked and laid out as the format says", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ flags: ["--name", "edr"] });
  await proxy.request("initialize", { protocolVersion: "2025-11-25", clientInfo: { name: "host", version: "1" } });
  const args = { host: "büro-日本-🚀\u2028\u0085", delay: 30 };
  const { result } = await proxy.call("allowed", args);
  await proxy.close();

  let head = hmac(SECRET, "warlog-spec/v1.0/audit-chain/genesisacme");
  for (const entry of scratch.entries()) {
    const keys = ["canonicalBytes", "canonicalizationFormat", "evidence", "prevHash", "row", "signature"];
    assert.deepEqual(Object.keys(entry), keys);
    assert.equal(Buffer.from(entry.canonicalBytes, "base64").toString(), sortedJson(entry.row));
    assert.equal(entry.prevHash, head);
    assert.equal(entry.signature, head = hmac(SECRET, `${head}|${sortedJson(entry.row)}`));
    assert.equal(entry.row.decisionRef.contentHash, sha256(sortedJson(entry.evidence)));
    assert.match(entry.row.decisionRef.artifactId, /^mcp-evidence-/);
  }
  assert.doesNotMatch(scratch.read("audit.jsonl"), /[\u2028\u0085]/);
  assert.equal((await scratch.verify()).head, head);

  const [intent, end] = scratch.entries();
  const digest = hmac(SALT, sortedJson(args));
  const facts = { v: 1, server: "edr", tool: "allowed", client: "host", mapping: sha256(MAPPING), arguments: digest };
  assert.deepEqual(intent.evidence, facts);
  assert.deepEqual(end.evidence, { ...facts, status: "complete", result: hmac(SALT, sortedJson(result)) });
  assert.equal(intent.row.subject.selectorValue, args.host);
  assert.equal(end.row.executionId, intent.row.executionId);
  assert.equal(end.row.idempotencyKey, intent.row.idempotencyKey);
  assert.equal(end.row.priorAuditId, intent.row.auditId);
  assert.ok(end.row.durationMs >= 25, `${end.row.durationMs} ms`);
});

Deno.test("a person is a pseudonym, and an empty subject refuses the call", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  await proxy.call("personal", { user_id: "zoë@example.com", note: "private words" });
  for (const args of [{}, { user_id: "" }, { user_id: null }]) {
    assert.equal((await proxy.call("personal", args)).error.code, -32000);
  }
  const { stderr } = await proxy.close();
  const [{ row }] = scratch.entries();
  assert.deepEqual(row.subject, {
    kind: "identity",
    selectorType: "user_principal_name",
    selectorValue: sha256(`${SALT}zoë@example.com`),
    selectorRepresentation: "sha256_salted",
    selectorKeyId: "tenant:acme:salt:v1",
  });
  assert.deepEqual(row.complianceScope, ["gdpr"]);
  const refused = scratch.entries().filter(({ row }) => row.outcome === "denied");
  assert.deepEqual(refused.map(({ row }) => row.subject.selectorValue), Array(3).fill(sha256(`${SALT}[no subject]`)));
  assert.doesNotMatch(scratch.read("audit.jsonl") + stderr, /example\.com|private words/);
  assert.equal(scratch.received().length, 1);
});

Deno.test("a subject may lie behind a pointer, be any JSON, or be hashed on request", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({
    mapping: `${HEADER}record_results: false
tool_mappings:
  deep: { action_id: ip.block, subject_param: /a~1b/1 }
  hashed: { action_id: ip.block, subject_param: ip, pseudonymize: true }
`,
  });
  proxy.write(rawCall(1, "deep", '{"a/b":[0,{"z":9007199254740993,"a":true}]}'));
  await proxy.call("hashed", { ip: "192.0.2.1" });
  await proxy.close();
  const subjects = scratch.entries().map(({ row }) => row.subject.selectorValue);
  assert.deepEqual(subjects, ['{"a":true,"z":9007199254740993}', sha256(`${SALT}192.0.2.1`)]);
});

Deno.test("a request id covers all arguments, in any key order, by exact digits", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  const requestId = async (args) => {
    proxy.write(rawCall(1, "pending", args));
    return (await proxy.reply(1)).error.data.requestId;
  };
  const first = await requestId('{"user_id":"u","more":{"a":1,"n":9007199254740992}}');
  assert.match(first, /^warlog-mcp-[0-9a-f]{32}$/);
  assert.equal(await requestId('{ "more":{"n":9007199254740992,"a":1}, "user_id":"\\u0075" }'), first);
  assert.notEqual(await requestId('{"user_id":"u","more":{"a":1,"n":9007199254740993}}'), first);
  assert.notEqual(await requestId('{"user_id":"u"}'), first);
});

Deno.test("a result row tells a failure from a success, without the server's words", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  await proxy.call("allowed", { result: { isError: true, content: [{ type: "text", text: "server words" }] } });
  await proxy.call("allowed", { error: { code: -32602, message: "server words" } });
  await proxy.call("allowed", { result: { resultType: "com.example/later" } });
  await proxy.call("allowed", { exit: 3 });
  await proxy.exited;
  const ends = scratch.entries().filter(({ row }) => row.phase === "verify");
  assert.deepEqual(ends.map(({ row, evidence }) => [row.outcome, evidence.status, row.error?.vendorCode]), [
    ["failure", "tool_error", null],
    ["failure", "error", "-32602"],
    ["expired", "unknown_result", undefined],
    ["failure", "no_answer", null],
  ]);
  assert.doesNotMatch(scratch.read("audit.jsonl"), /server words/);
});

Deno.test("a cancelled call is expired, and a result that comes after all is a cleanup row", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  for (const id of [5, 6]) {
    proxy.send(toolCall(id, "allowed", { silent: true }));
    await proxy.request("ping");
    proxy.send(cancel(id));
  }
  await proxy.request("ping", { arguments: { raw: '{"jsonrpc":"2.0","id":5,"result":{"content":[]}}\n' } });
  assert.deepEqual((await proxy.reply(5)).result, { content: [] });
  await proxy.close();
  const entries = scratch.entries();
  assert.deepEqual(entries.map(({ row, evidence }) => `${row.phase}/${row.outcome} ${evidence.status}`), [
    "apply/success undefined",
    "verify/expired cancelled",
    "apply/success undefined",
    "verify/expired cancelled",
    "cleanup/expired late_complete",
  ]);
  assert.equal(entries[4].row.executionId, entries[0].row.executionId);
  assert.equal(scratch.received().filter((text) => text.includes("notifications/cancelled")).length, 2);
});

Deno.test("a task's handle is no success, and its end is recorded when it passes by", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  const poll = (method, taskId, result) => proxy.request(method, { taskId, arguments: { result } });
  await proxy.call("allowed", { result: { resultType: "task", taskId: "bearer-1" } });
  await poll("tasks/get", "bearer-1", { resultType: "complete", status: "working" });
  await poll("tasks/get", "bearer-1", { resultType: "complete", status: "completed", result: { isError: true } });
  await proxy.call("allowed", { result: { task: { taskId: "bearer-2", status: "working" } } });
  await poll("tasks/result", "bearer-2", { content: [] });
  await proxy.close();
  const ends = scratch.entries().filter(({ row }) => row.phase === "verify");
  assert.deepEqual(ends.map(({ row, evidence }) => `${row.outcome} ${evidence.status}`), [
    "expired task",
    "failure task_tool_error",
    "expired task",
    "success task_complete",
  ]);
  assert.equal(ends[1].row.executionId, ends[0].row.executionId);
  assert.doesNotMatch(scratch.read("audit.jsonl"), /bearer/);
});

Deno.test("strict mode refuses unmapped tools, and records that only with extensions", async () => {
  for (const [extensions, steps] of [[false, []], [true, ["apply/denied"]]]) {
    await using scratch = new Scratch();
    const proxy = scratch.wrap({ mapping: `extensions: ${extensions}\n${MAPPING}`, flags: ["--strict"] });
    assert.equal((await proxy.call("Allowed")).error.code, -32601);
    assert.ok((await proxy.call("listed")).result);
    await proxy.close();
    assert.deepEqual(scratch.steps(), steps);
    assert.equal(scratch.received().length, 1);
  }
});

Deno.test("unmapped: record writes extension rows, and verify says so", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ mapping: `extensions: true\nunmapped: record\n${MAPPING}` });
  await proxy.call("constructor");
  await proxy.close();
  const [{ row, evidence }] = scratch.entries();
  assert.deepEqual([row.actionId, row.specVersion, evidence.tool], ["x.mcp.tool_call", "1.0+x", "constructor"]);
  assert.equal((await scratch.verify()).extensions, true);
});

Deno.test("--hide-refused lists only the tools that can run", async () => {
  await using scratch = new Scratch();
  const tools = ["allowed", "pending", "denied", "listed", "other"].map((name) => ({ name }));
  const env = { MOCK_TOOLS: scratch.write("tools.json", JSON.stringify(tools)) };
  const names = async (...flags) =>
    (await scratch.wrap({ env, flags }).request("tools/list")).result.tools.map(({ name }) => name).join(" ");
  assert.deepEqual(
    await Promise.all([names("--strict"), names("--hide-refused"), names("--hide-refused", "--strict")]),
    [
      "allowed pending denied listed other",
      "allowed pending listed other",
      "allowed pending listed",
    ],
  );
});

testWithData("every action and every kind of row validates against the published schema", async () => {
  await using scratch = new Scratch();
  const actions = Object.entries(published("action-catalog.json").actions);
  assert.equal(actions.length, 49);
  const schema = published("audit-row.json");
  const scopes = JSON.stringify(schema.$defs.ComplianceScope.enum);
  const entries = actions.map(([id]) =>
    `  ${id}: { action_id: ${id}, subject_param: s, compliance_scope: ${scopes} }\n`
  );
  const env = { WARLOG_ALERT_ID: "a1", WARLOG_ALERT_PAYLOAD: "e30=", WARLOG_AGENT_TOOLS_MANIFEST_HASH: "b".repeat(64) };
  const catalog = scratch.wrap({ mapping: MAPPING + entries.join(""), env });
  await Promise.all(actions.map(([id]) => catalog.call(id, { s: "subject" })));
  await catalog.close();

  const proxy = scratch.wrap();
  for (const tool of ["approved", "pending", "denied"]) await proxy.call(tool, { user_id: "u" });
  for (const args of [{ result: { isError: true } }, { error: { code: 1 } }, { result: { resultType: "task" } }]) {
    await proxy.call("allowed", args);
  }
  proxy.send(toolCall(1, "allowed"));
  proxy.send(cancel(1));
  await proxy.call("allowed", { exit: 1 });
  await proxy.exited;

  const valid = addFormats(new Ajv2020({ strict: false })).compile(schema);
  const rows = scratch.entries().map(({ row }) => row);
  assert.ok(rows.length >= 49 * 2 + 15);
  for (const row of rows) {
    assert.ok(valid(row), JSON.stringify([valid.errors, row]));
    assert.deepEqual(Object.keys(row), Object.keys(schema.properties).sort());
  }
  const kinds = {
    device: "endpoint",
    identity: "identity",
    iam: "identity",
    network: "network",
    email: "mail",
    key: "pki",
  };
  for (const [id, { family }] of actions) {
    const { kind, selectorType, selectorValue } = rows.find((row) => row.actionId === id).subject;
    const personal = ["identity", "email", "iam"].includes(family);
    const expected = personal ? ["user_principal_name", sha256(`${SALT}subject`)] : [family, "subject"];
    assert.deepEqual([kind, selectorType, selectorValue], [kinds[family] ?? "platform", ...expected], id);
  }
  assert.equal((await scratch.verify()).extensions, false);
});

Deno.test("the refusal of a tool whose name is too long gets a row, with the name cut", async () => {
  for (const [unmapped, code] of [["record", -32000], ["refuse", -32601]]) {
    await using scratch = new Scratch();
    const proxy = scratch.wrap({ mapping: `${HEADER}extensions: true\nunmapped: ${unmapped}\n` });
    assert.equal((await proxy.call("t".repeat(70_000))).error.code, code);
    assert.deepEqual([scratch.steps(), scratch.entries()[0].evidence.tool.length], [["apply/denied"], 65_536]);
  }
});
