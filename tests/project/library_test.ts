import assert from "node:assert/strict";
import * as library from "../../src/mod.ts";
import { sha256 } from "../support/digests.ts";
import { cancel, line, toolCall } from "../support/messages.ts";
import { MAPPING, SALT, Scratch, SECRET } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const agent = { model: "m", modelVersion: "1", systemPromptHash: "0".repeat(64), runId: "run-7" };

/** One side of the proxy. It keeps the messages that it gets, and gives each to `react`. */
function side(react = () => {}) {
  const got = [];
  let source;
  const send = (message) => source.enqueue(new TextEncoder().encode(line(message)));
  const end = () => source.desiredSize !== 0 && source.close();
  const readable = new ReadableStream({ start: (controller) => source = controller }, { highWaterMark: 1e6 });
  const writable = new WritableStream({
    write(chunk) {
      for (const text of new TextDecoder().decode(chunk).trim().split("\n")) react(got[got.push(JSON.parse(text)) - 1]);
    },
    close: end,
  });
  return { readable, writable, got, send, end };
}

function embed(scratch, more = {}) {
  const client = side(), warnings = [];
  const server = side(({ id }) => id !== undefined && server.send({ id, result: {} }));
  const settings = { mapping: MAPPING, log: scratch.log, secret: SECRET, salt: SALT, actorId: "embedder", agent };
  const done = library.runProxy({ ...settings, client, server, warn: (text) => warnings.push(text), ...more });
  const reply = (id) => eventually(`the reply ${id}`, () => client.got.find((message) => message.id === id));
  const ask = (message) => (client.send(message), reply(message.id));
  return { client, server, warnings, done, ask, reply, close: () => (client.end(), done) };
}

const pending = (id, more) => toolCall(id, "pending", { user_id: "u1", ...more });

Deno.test("the library's exports are few", () => {
  assert.deepEqual(Object.keys(library), ["runProxy", "verifyLog"]);
});

Deno.test("a gate sees the whole request, and its decisions become rows that the binary verifies", async () => {
  await using scratch = new Scratch();
  const requests = [];
  const decisions = [
    { state: "approved" },
    Promise.resolve({ state: "approved" }),
    { state: "denied", rationale: "No." },
    Promise.resolve({ state: "pending", requestId: "TICKET-1" }),
  ];
  const proxy = embed(scratch, { gate: { request: (request) => decisions[requests.push(request) - 1] } });
  const replies = [];
  for (const id of decisions.keys()) replies.push(await proxy.ask(pending(id, { note: "x".repeat(600) })));
  assert.equal((await proxy.ask(toolCall(8, "denied", { user_id: "u1" }))).error.code, -32011);
  assert.ok((await proxy.ask(toolCall(9, "allowed"))).result);
  await proxy.close();

  assert.deepEqual(replies.map(({ error }) => [error?.code, error?.message, error?.data.requestId]), [
    [undefined, undefined, undefined],
    [undefined, undefined, undefined],
    [-32011, "No.", undefined],
    [-32010, "Needs a senior analyst.", "TICKET-1"],
  ]);
  assert.deepEqual([requests.length, proxy.server.got.map(({ id }) => id)], [4, [0, 1, 9]]);
  const { row } = scratch.entries()[0];
  const argumentsJson = `{"note":"${"x".repeat(600)}","user_id":"u1"}`;
  assert.deepEqual(requests[0], {
    actionId: "user.disable",
    subject: { ...row.subject, selectorValue: sha256(`${SALT}u1`) },
    level: "senior",
    tool: "pending",
    argumentsJson,
    argumentsSummary: `${argumentsJson.slice(0, 499)}…`,
    agentRunId: "run-7",
    actorId: "embedder",
    idempotencyKey: row.idempotencyKey,
  });
  const verdict = await library.verifyLog((await Deno.open(scratch.log)).readable, { secret: SECRET });
  assert.deepEqual([verdict.ok, verdict.rows, verdict.head], [true, 11, (await scratch.verify()).head]);
});

Deno.test("a gate that throws, or gives anything but a decision, refuses the call", async () => {
  await using scratch = new Scratch();
  const faults = [
    () => assert.fail("down"),
    () => Promise.reject(new Error("down")),
    ...[undefined, null, true, "approved", { state: "APPROVED" }, { state: "approved", rationale: 1 }].flatMap(
      (value) => [() => value, () => Promise.resolve(value)],
    ),
  ];
  let turn = 0;
  const proxy = embed(scratch, { gate: { request: () => faults[turn++]() } });
  for (const id of faults.keys()) assert.equal((await proxy.ask(pending(id))).error.code, -32000);
  await proxy.close();
  assert.deepEqual([proxy.server.got, proxy.warnings.length], [[], faults.length]);
  assert.deepEqual(scratch.steps(), faults.map(() => "approval/failure"));
});

Deno.test("traffic flows while a gate thinks, and a call that is cancelled meanwhile never runs", async () => {
  await using scratch = new Scratch();
  const decision = Promise.withResolvers(), signals = [];
  const proxy = embed(scratch, { gate: { request: (_, signal) => (signals.push(signal), decision.promise) } });
  proxy.client.send(pending(1));
  proxy.client.send(pending(2));
  await proxy.ask(toolCall(3, "allowed"));
  await eventually("both requests", () => signals.length === 2);
  proxy.client.send(cancel(1));
  await eventually("an abort", () => signals.some(({ aborted }) => aborted));
  decision.resolve({ state: "approved" });
  await proxy.reply(2);
  await proxy.close();
  assert.deepEqual(proxy.server.got.flatMap(({ id }) => id ?? []), [3, 2]);
  assert.deepEqual(proxy.client.got.map(({ id }) => id), [3, 2]);
  assert.ok(scratch.steps().includes("approval/expired"));
});

Deno.test("when the server ends, a call that waits for the gate gets an error", async () => {
  await using scratch = new Scratch();
  const asked = Promise.withResolvers();
  const proxy = embed(scratch, { gate: { request: () => (asked.resolve(), new Promise(() => {})) } });
  proxy.client.send(pending(1));
  await asked.promise;
  proxy.server.end();
  await proxy.done;
  assert.deepEqual([proxy.client.got[0].error.code, scratch.steps()], [-32603, ["approval/expired"]]);
});

Deno.test("options at fault are all named, before anything is read", async () => {
  await using scratch = new Scratch();
  const faulty = embed(scratch, { secret: "", agent: { ...agent, systemPromptHash: "x" }, durability: "none" });
  await assert.rejects(faulty.done, /secret is empty; agent\.systemPromptHash .*; durability/);
  assert.equal(faulty.client.readable.locked, false);
  await assert.rejects(
    embed(scratch, { mapping: `${MAPPING}unmaped: refuse\n` }).done,
    /the mapping:11:1: unknown key/,
  );
  await assert.rejects(library.verifyLog(ReadableStream.from([]), { secret: "" }), /secret is empty/);
});
