// Lost sessions, answers on the GET stream, compression limits, cookies, and the round trips of a start.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import { event, greet, HELLO, META, mockRemote, wrapRemote } from "../support/http_mock.ts";
import { cancel, toolCall } from "../support/messages.ts";
import { Scratch } from "../support/scratch.ts";

const isCall = (visit) => visit.rpc === "tools/call";
const isGet = (visit) => visit.method === "GET";
const inFirstSession = ({ message, headers }) => message?.id && headers["mcp-session-id"] === "session-1";
const methods = (mock) => mock.visits.map(({ rpc }) => rpc).filter((rpc) => rpc);

const LOST_SESSION = {
  "400 in other words": (visit) => visit.refuse(400, { code: -32600, message: "No active session" }, null),
  "400 under the request's id": (visit) => visit.refuse(400, { code: -32000, message: "Session not found" }),
  "a bare 410": (visit) => visit.reply(410),
  "a bare 500": (visit) => visit.reply(500),
  "401": (visit) => visit.reply(401, { detail: "Unknown session" }),
  "503": (visit) => visit.reply(503, { error: "session is unknown" }),
  "200 with an error": (visit) => visit.refuse(200, { code: -32602, message: "Session expired" }),
};

for (const [name, report] of Object.entries(LOST_SESSION)) {
  Deno.test(`a session that is reported lost by ${name} is renewed, and its call is not sent again`, async () => {
    await using mock = await mockRemote("json", (visit) => inFirstSession(visit) && report(visit));
    await using scratch = new Scratch();
    const session = await greet(wrapRemote(scratch, mock.url));
    assert.ok((await session.call("listed")).error);
    assert.ok((await session.call("listed")).result);
    const renewal = ["ping", "initialize", "notifications/initialized"];
    assert.deepEqual(methods(mock).slice(2), ["tools/call", ...renewal, "tools/call"]);
  });
}

Deno.test("a call whose own error comes with a 404 may have run, and is not sent again", async () => {
  const error = { code: -32000, message: "No such record" };
  await using mock = await mockRemote("json", (visit) => isCall(visit) && visit.refuse(404, error));
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url));
  assert.deepEqual((await session.call("listed")).error, error);
  assert.deepEqual(methods(mock).slice(2), ["tools/call"]);
});

Deno.test("a listing that meets a lost session goes again in the new one", async () => {
  await using mock = await mockRemote("json", (visit) => inFirstSession(visit) && visit.reply(400));
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url));
  assert.deepEqual((await session.request("tools/list")).result, { tools: [] });
});

Deno.test("a session outlives a failed call, and an outage in which no new one can start", async () => {
  let failing = () => false;
  await using mock = await mockRemote("json", (visit) => failing(visit) && visit.reply(500));
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url));
  await session.call("listed");
  for (failing of [isCall, () => true]) for (const _ of [1, 2]) assert.ok((await session.call("listed")).error);
  failing = () => false;
  assert.ok((await session.call("listed")).result);
  assert.deepEqual(
    mock.posts("tools/call").map(({ headers }) => headers["mcp-session-id"]),
    Array(6).fill("session-1"),
  );
  assert.ok(mock.visits.every(({ method }) => method !== "DELETE"));
});

Deno.test("a call that got 202 waits while the GET stream is reopened, and fails once that is refused", async () => {
  await using mock = await mockRemote("json", (visit) => isGet(visit) || (isCall(visit) && visit.reply(202)));
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url));
  const nextGet = () => mock.saw((visit) => isGet(visit) && !visit.response.headersSent);
  const stream = (await nextGet()).stream("retry: 1\n\n");
  for (const id of [1, 2]) session.send(toolCall(id, "allowed", { host: "h" }));
  await mock.saw(() => mock.posts("tools/call").length === 2);
  stream.end();
  (await nextGet()).stream(event({ id: 1, result: { content: [] } })).end();
  assert.ok((await session.reply(1)).result);
  (await nextGet()).reply(405);
  assert.match((await session.reply(2)).error.message, /HTTP 202/);
  await session.close();
  assert.deepEqual(scratch.entries().slice(2).map(({ evidence }) => evidence.status), ["complete", "no_answer"]);
});

Deno.test("a broken reply with no id fails only the call that gets no other answer", async () => {
  await using mock = await mockRemote("sse");
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url, { flags: ["--transport", "sse"] }));
  for (const id of [1, 2, 3]) session.send(toolCall(id, "listed", { silent: true }));
  await mock.saw(() => mock.posts("tools/call").length === 3);
  await session.request("ping");
  mock.sessions.get("1").write(`data: {"result":{"cut\n\n${event({ id: 3, result: {} })}`);
  assert.ok((await session.reply(3)).result);
  mock.sessions.get("1").write(event({ id: 1, result: {} }));
  assert.ok((await session.reply(1)).result);
  assert.match((await session.reply(2)).error.message, /reply was dropped/);
});

Deno.test('a cancellation of "1" leaves the request 1 alone', async () => {
  await using mock = await mockRemote("stateless", (visit) => visit.message.id === 1);
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url);
  session.send({ id: 1, method: "prompts/list", params: { _meta: META } });
  const held = await mock.saw(({ message }) => message.id === 1);
  session.send(cancel("1"));
  await session.request("tools/list", { _meta: META });
  held.answer({});
  assert.deepEqual((await session.reply(1)).result, {});
});

Deno.test("a compressed reply that is too large or corrupt fails its call alone", async () => {
  // Each gzip member inflates to 16 MiB, so the whole would take 4 GiB.
  const bomb = Buffer.concat(Array(256).fill(gzipSync(Buffer.alloc(16 << 20, "x"))));
  const cases = [
    ["application/json", "gzip", bomb, /larger than 1 ?MiB/],
    ["text/event-stream", "gzip", Buffer.concat([gzipSync("data: "), bomb]), /larger than 1 ?MiB/],
    ["application/json", "gzip, gzip", gzipSync(bomb), /larger than 1 ?MiB/],
    ["application/json", "gzip", "plain text", /cannot be decompressed/],
    ["application/json", "br,br,br,br", "x", /more than 3 encodings/],
    ["application/json", "gzip", "", /without an answer/],
  ];
  await using mock = await mockRemote("json", (visit) => {
    const [type, coding, body] = cases[visit.message?.params?.arguments?.at] ?? [];
    return type && visit.response.writeHead(200, { "content-type": type, "content-encoding": coding }).end(body);
  });
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url, { flags: ["--max-message", "1MiB"] }));
  for (const [at, [, , , cause]] of cases.entries()) {
    assert.match((await session.call("listed", { at })).error.message, cause);
    assert.ok((await session.call("listed")).result);
  }
});

Deno.test("a cookie goes on every later request, and is masked where the server echoes it", async () => {
  await using mock = await mockRemote("json", (visit) => {
    if (visit.rpc === "initialize") visit.response.setHeader("set-cookie", "id=canary-0123456789");
    return isCall(visit) && visit.reply(502, `got ${visit.headers.cookie}`, { "content-type": "text/plain" });
  });
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url));
  assert.match((await session.call("listed")).error.message, /got id=\[redacted\]$/);
  assert.doesNotMatch((await session.close()).stderr, /canary/);
  assert.deepEqual(mock.visits.map(({ headers }) => headers.cookie), [
    undefined,
    ...Array(4).fill("id=canary-0123456789"),
  ]);
});

const CODEX = {
  protocolVersion: "2025-06-18",
  capabilities: META["io.modelcontextprotocol/clientCapabilities"],
  clientInfo: { name: "codex-mcp-client", title: "Codex", version: "0.177.3" },
};
const probe = (session, { clientInfo }) =>
  session.request("server/discover", { _meta: { ...META, "io.modelcontextprotocol/clientInfo": clientInfo } });

for (
  const [name, kind, prober, hello, expected] of [
    ["Codex's probe costs an older server no request", "json", CODEX, CODEX, ["initialize"]],
    ["a handshake that differs from the expected one is made afresh", "json", CODEX, HELLO, [
      "initialize",
      "initialize",
    ]],
    ["another client's probe reaches the server", "json", HELLO, HELLO, ["server/discover", "initialize"]],
    ["no probe is sent over HTTP+SSE", "sse", HELLO, HELLO, ["initialize"]],
  ]
) {
  Deno.test(name, async () => {
    await using mock = await mockRemote(kind);
    await using scratch = new Scratch();
    const session = wrapRemote(scratch, mock.url, { flags: kind === "sse" ? ["--transport", "sse"] : [] });
    assert.ok((await probe(session, prober)).error);
    const { result } = await session.request("initialize", hello);
    assert.equal(result.protocolVersion, hello.protocolVersion);
    session.send({ method: "notifications/initialized" });
    assert.ok((await session.request("tools/list")).result);
    assert.deepEqual(methods(mock), [...expected, "notifications/initialized", "tools/list"]);
    assert.deepEqual(mock.posts("initialize").at(-1).message.params, hello);
  });
}

Deno.test("Codex's probe still finds a server that speaks only 2026-07-28", async () => {
  const error = { code: -32022, message: "Unsupported version", data: { supported: ["2026-07-28"] } };
  await using mock = await mockRemote("stateless", (visit) => visit.rpc === "initialize" && visit.refuse(400, error));
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url);
  assert.ok((await probe(session, CODEX)).result);
  assert.ok((await session.call("listed", {}, { _meta: META })).result);
  assert.equal((await session.close()).stderr, "");
});
