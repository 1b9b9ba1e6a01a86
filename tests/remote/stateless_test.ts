// Streamable HTTP from 2026-07-28.
import assert from "node:assert/strict";
import { event, greet, META, mockRemote, wrapRemote } from "../support/http_mock.ts";
import { Scratch } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const tool = (name, type) => ({
  name,
  inputSchema: { type: "object", properties: { zone: { type, "x-mcp-header": "Zone" } } },
});
const MISMATCH = { code: -32020, message: "Header mismatch" };

Deno.test("each request names its version, method and target in headers, and there is no session", async () => {
  await using mock = await mockRemote("stateless");
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url);
  const cases = [
    ["server/discover", {}, undefined],
    ["tools/call", { name: "listed" }, "listed"],
    ["prompts/get", { name: " padded " }, "=?base64?IHBhZGRlZCA=?="],
    ["resources/read", { uri: "a:b\r\nX: y" }, `=?base64?${btoa("a:b\r\nX: y")}?=`],
    ["tasks/get", { taskId: "t1" }, "t1"],
  ];
  for (const [method, params] of cases) await session.request(method, { ...params, _meta: META });
  assert.equal((await session.request("a\r\nX: y", { _meta: META })).error.code, -32603);
  await session.close();
  assert.deepEqual(
    mock.visits.map(({ headers }) => [headers["mcp-protocol-version"], headers["mcp-method"], headers["mcp-name"]]),
    cases.map(([method, , name]) => ["2026-07-28", method, name]),
  );
});

Deno.test("a call that lacks a header goes once more after every page of tools is read, and only if that helps", async () => {
  await using mock = await mockRemote("stateless", (visit) => {
    const { cursor, name } = visit.message.params;
    if (visit.rpc === "tools/list") {
      return visit.answer(
        cursor === "" ? { tools: [tool("zoned", "string")] } : { tools: [tool("bad", "number")], nextCursor: "" },
      );
    }
    return (name !== "zoned" || !visit.headers["mcp-param-zone"]) && visit.refuse(400, MISMATCH);
  });
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url);
  assert.ok((await session.call("zoned", { zone: "süd" }, { _meta: { ...META, progressToken: 7 } })).result);
  assert.deepEqual(mock.posts("tools/call").map(({ headers }) => headers["mcp-param-zone"]), [
    undefined,
    "=?base64?c8O8ZA==?=",
  ]);
  assert.deepEqual(mock.posts("tools/list")[0].message.params._meta, META);
  assert.deepEqual((await session.call("other", {}, { _meta: META })).error, MISMATCH);
  assert.equal(mock.posts("tools/call").length, 3);
  assert.deepEqual((await session.request("tools/list", { _meta: META })).result, { tools: [], nextCursor: "" });
  assert.match((await session.close()).stderr, /"bad" is left out of the list/);
  assert.equal(session.lines.length, 3);
});

Deno.test("cancelling closes the stream and posts nothing, and a subscription does not delay the exit", async () => {
  await using mock = await mockRemote(
    "stateless",
    (visit) => visit.stream(event({ method: "notifications/message" }, "e1")),
  );
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url, { flags: ["--drain", "1h"] });
  for (const id of [1, 2]) {
    session.send({ id, method: "subscriptions/listen", params: { _meta: META } });
    await session.next();
  }
  session.send({ method: "notifications/cancelled", params: { requestId: 1 } });
  await eventually("the stream's end", () => mock.visits[0].closed);
  assert.equal(mock.visits[1].closed, false);
  assert.deepEqual(await session.close().then(({ status, stderr }) => [status, stderr]), [0, ""]);
  assert.deepEqual([mock.visits.length, session.lines.length], [2, 2]);
});

Deno.test("a probe that an older server rejects gets its own id back, and the handshake follows", async () => {
  const error = { code: -32000, message: "Bad Request: Server not initialized" };
  await using mock = await mockRemote(
    "json",
    (visit) => visit.rpc === "server/discover" && visit.refuse(400, error, null),
  );
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url);
  assert.equal((await session.request("server/discover", { _meta: META })).error.code, -32603);
  await greet(session);
  assert.ok((await session.call("listed")).result);
  assert.equal(mock.posts("notifications/initialized")[0].headers["mcp-session-id"], "session-1");
});

Deno.test("a subscription that the server ends with a cancellation gets no error", async () => {
  const ending = event({ method: "notifications/cancelled", params: { requestId: 1 } });
  await using mock = await mockRemote("stateless", (visit) => visit.message.id === 1 && visit.stream(ending).end());
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url);
  session.send({ id: 1, method: "subscriptions/listen", params: { _meta: META } });
  await session.next();
  await session.request("server/discover", { _meta: META });
  await session.close();
  assert.equal(session.lines.length, 2);
});

Deno.test("a handshake that is refused for its version gives way to a 401, and to nothing else", async () => {
  const error = { code: -32022, message: "Unsupported version", data: { supported: ["2026-07-28"] } };
  for (const [status, expected] of [[401, /HTTP 401/], [500, /^Unsupported version$/]]) {
    await using mock = await mockRemote(
      "stateless",
      (visit) => visit.rpc === "initialize" ? visit.refuse(400, error) : visit.response.writeHead(status).end(),
    );
    await using scratch = new Scratch();
    const session = wrapRemote(scratch, mock.url);
    const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "old", version: "1" } };
    assert.match((await session.request("initialize", hello)).error.message, expected);
    assert.equal(mock.posts("server/discover").length, 1);
  }
});
