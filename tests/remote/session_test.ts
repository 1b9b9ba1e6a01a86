// Sessions, streams and failures of the HTTP transports, up to 2025-11-25.
import assert from "node:assert/strict";
import { event, greet, HELLO, KEY, listen, META, mockRemote, wrapRemote } from "../support/http_mock.ts";
import { Scratch } from "../support/scratch.ts";

const ARGS = { host: "h" };
const NOTE = { method: "notifications/message", params: { level: "info", data: "x" } };
const PROGRESS = { method: "notifications/progress", params: { progressToken: 1, progress: 1 } };
const isCall = (visit) => visit.rpc === "tools/call";
const mode = (visit) => isCall(visit) && visit.message.params.arguments.mode;

function test(name, kind, special, body, flags) {
  Deno.test(name, async () => {
    await using mock = await mockRemote(kind, special);
    await using scratch = new Scratch();
    await body(wrapRemote(scratch, mock.url, { flags }), mock, scratch);
  });
}

test(
  "the session, the negotiated version and the key go on every POST, GET and DELETE",
  "json",
  undefined,
  async (session, mock) => {
    await greet(session, { ...HELLO, protocolVersion: "2025-06-18" });
    await session.call("allowed", ARGS);
    assert.equal((await session.close()).stderr, "");
    assert.deepEqual(mock.visits.map(({ method }) => method).sort(), ["DELETE", "GET", "POST", "POST", "POST"]);
    assert.equal(mock.visits[0].headers.accept, "application/json, text/event-stream");
    for (const { headers } of mock.visits.slice(1)) {
      assert.deepEqual([headers["mcp-session-id"], headers["mcp-protocol-version"], headers["x-key"]], [
        "session-1",
        "2025-06-18",
        KEY,
      ]);
    }
  },
);

test(
  "requests wait for the handshake, a response does not, and a call cancelled meanwhile is never sent",
  "json",
  (visit) => visit.rpc === "notifications/initialized",
  async (session, mock) => {
    session.send({ id: 1, method: "initialize", params: HELLO });
    session.send({ method: "notifications/initialized" });
    session.send({ id: 2, method: "tools/list" });
    session.send({ id: 3, method: "prompts/list" });
    session.send({ method: "notifications/cancelled", params: { requestId: 3 } });
    const held = await mock.saw(({ rpc }) => rpc === "notifications/initialized");
    session.send({ id: "ping-1", result: {} });
    await mock.saw(({ message }) => message?.id === "ping-1");
    assert.equal(mock.posts("tools/list").length, 0);
    held.reply(202);
    await session.reply(2);
    await session.close();
    assert.equal(mock.posts("prompts/list").length + mock.posts("notifications/cancelled").length, 0);
  },
);

for (const kind of ["json", "sse"]) {
  test(
    `${kind}: three calls to a forgotten session share one renewal, which restores what was set`,
    kind,
    undefined,
    async (session, mock) => {
      await greet(session);
      await session.request("logging/setLevel", { level: "debug" });
      for (const uri of ["a:1", "a:2"]) await session.request("resources/subscribe", { uri });
      await session.request("resources/unsubscribe", { uri: "a:1" });
      mock.sessions.clear();
      const before = mock.visits.length;
      const replies = await Promise.all([1, 2, 3].map(() => session.call("allowed", ARGS)));
      assert.ok(replies.every(({ result }) => result));
      const replayed = mock.visits.slice(before).filter((visit) => visit.rpc && !isCall(visit));
      assert.deepEqual(replayed.map(({ message }) => [message.method, message.params]), [
        ["initialize", HELLO],
        ["notifications/initialized", undefined],
        ["logging/setLevel", { level: "debug" }],
        ["resources/subscribe", { uri: "a:2" }],
      ]);
      assert.equal(replayed[0].headers["mcp-session-id"], undefined);
      await session.close();
      assert.equal(session.lines.length, 8);
    },
    kind === "sse" ? ["--transport", "sse"] : [],
  );
}

Deno.test("a renewal that fails answers its call, and is tried again for the next", async () => {
  let down = false;
  await using mock = await mockRemote("json", (visit) => down && visit.rpc === "initialize" && visit.reply(503));
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, mock.url));
  await session.call("allowed", ARGS);
  mock.sessions.clear();
  down = true;
  const { error } = await session.call("allowed", ARGS);
  assert.equal(error.message, "Request failed: the session ended, and renewing it failed: HTTP 503");
  down = false;
  assert.ok((await session.call("allowed", ARGS)).result);
});

const FAILURES = {
  html: [(visit) => visit.reply(502, "<h1>Bad</h1>", { "content-type": "text/html" }), /^HTTP 502$/],
  page: [(visit) => visit.reply(200, "<h1>Sign in</h1>", { "content-type": "text/html" }), /text\/html/],
  accepted: [(visit) => visit.reply(202), /HTTP 202 came with no body/],
  dropped: [(visit) => visit.request.socket.destroy(), /the connection was closed/],
  ended: [(visit) => visit.stream(event(PROGRESS)).end(), /ended without an answer/],
  cut: [
    (visit) => visit.stream().write('data: {"jsonrpc"', () => visit.request.socket.destroy()),
    /before the answer was whole/,
  ],
  otherId: [(visit) => visit.reply(200, { jsonrpc: "2.0", id: "other", result: {} }), /ended without an answer/],
  nullId: [(visit) => visit.refuse(200, { code: -32700, message: "Unreadable" }, null), /Unreadable/],
  idless: [(visit) => visit.refuse(400, { code: -32000, message: "Bad thing" }, null), /^HTTP 400: Bad thing$/],
  broken: [
    (visit) => visit.reply(200, `{"id":${visit.message.id},"result":NaN}`, { "content-type": "application/json" }),
    /not JSON/,
  ],
  seeOther: [(visit) => visit.reply(303, "", { location: "/mcp" }), /HTTP 303, a redirect that is not followed/],
};

for (const [kind, meta] of [["json"], ["stateless", META]]) {
  test(
    `${kind}: a failed call is sent once, answered once, and recorded as unanswered`,
    kind,
    (visit) => FAILURES[mode(visit)]?.[0](visit),
    async (session, mock, scratch) => {
      if (!meta) await greet(session);
      for (const [name, [, cause]] of Object.entries(FAILURES)) {
        // The good call leaves a connection to be used again, which is where HTTP clients repeat a request.
        assert.ok((await session.call("listed", {}, { _meta: meta })).result);
        const { error } = await session.call("allowed", { ...ARGS, mode: name }, { _meta: meta });
        assert.equal(error.code, -32603);
        assert.match(error.message.match(/^Request failed: (.*)/)[1], cause);
      }
      await session.close();
      const names = Object.keys(FAILURES);
      assert.deepEqual(mock.visits.map(mode).filter((name) => name), names);
      assert.equal(session.lines.filter((line) => line.includes('"id"')).length, 2 * names.length + (meta ? 0 : 1));
      assert.equal(scratch.entries().filter(({ evidence }) => evidence.status === "no_answer").length, names.length);
    },
  );
}

test("a 404 that answers the request is no expired session, and endless 404s are not chased", "json", (visit) => {
  if (visit.rpc === "odd/method") return visit.refuse(404, { code: -32601, message: "Method not found" });
  return isCall(visit) && visit.reply(404);
}, async (session, mock) => {
  await greet(session);
  assert.equal((await session.request("odd/method")).error.code, -32601);
  assert.equal(mock.posts("initialize").length, 1);
  assert.equal((await session.call("allowed", ARGS)).error.message, "Request failed: HTTP 404");
  assert.equal(mock.posts("tools/call").length, 2);
});

test("a second answer is dropped, and a pretty one becomes one line", "json", (visit) => {
  const answer = { id: visit.message?.id, result: { a: [1] } };
  if (mode(visit) === "twice") return visit.stream(event(answer) + event(answer)).end();
  const pretty = `\ufeff${JSON.stringify({ jsonrpc: "2.0", ...answer }, null, 1).replaceAll("\n", "\r\n")}\n`;
  return isCall(visit) && visit.reply(200, pretty, { "content-type": "Application/JSON; charset=utf-8" });
}, async (session) => {
  await greet(session);
  for (const mode of ["twice", "pretty"]) assert.deepEqual((await session.call("listed", { mode })).result, { a: [1] });
  assert.doesNotMatch((await session.close()).stdout, /\r/);
  assert.equal(session.lines.length, 3);
});

test(
  "a batch goes as one POST, and fails as a batch",
  "json",
  (visit) => Array.isArray(visit.message) && visit.reply(500),
  async (session) => {
    await greet(session);
    session.write('[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","id":2,"method":"ping"}]\n');
    assert.deepEqual((await session.next(Array.isArray)).map(({ id, error }) => [id, error.code]), [[1, -32603], [
      2,
      -32603,
    ]]);
  },
);

test("a broken stream is resumed from its own last event, a few times at most", "stream", (visit) => {
  if (mode(visit)) return visit.stream(`retry: 1\n${event(PROGRESS, mode(visit))}`).end();
  const from = visit.headers["last-event-id"];
  if (from === "good") return visit.stream("id: better\n\n").end();
  if (from === "better") return visit.stream(event({ id: 1, result: {} })).end();
  return from === "bad" && visit.reply(503);
}, async (session, mock) => {
  await greet(session);
  const call = (mode, id) => session.request("tools/call", { name: "listed", arguments: { mode } }, id);
  const [good, bad] = await Promise.all([call("good", 1), call("bad", 2)]);
  assert.deepEqual(good.result, {});
  assert.match(bad.error.message, /resuming it gave HTTP 503/);
  assert.equal(mock.visits.filter(({ headers }) => headers["last-event-id"] === "bad").length, 3);
  assert.equal(mock.posts("tools/call").length, 2);
});

test(
  "the GET stream is reopened where it broke, and a session lost there is renewed",
  "json",
  ({ method }) => method === "GET",
  async (session, mock) => {
    await greet(session);
    (await mock.saw(({ method }) => method === "GET")).stream(
      `retry: 1\n${event({ id: 0, method: "roots/list" }, "g1")}`,
    ).end();
    await session.next(({ method }) => method === "roots/list");
    (await mock.saw(({ headers }) => headers["last-event-id"] === "g1")).reply(404);
    const fresh = await mock.saw(({ method, headers }) =>
      method === "GET" && headers["mcp-session-id"] === "session-2"
    );
    assert.equal(fresh.headers["last-event-id"], undefined);
    fresh.stream(event(NOTE));
    assert.equal((await session.next(({ method }) => method === "notifications/cancelled")).params.requestId, 0);
    await session.next(({ method }) => method === NOTE.method);
    assert.equal((await session.close()).status, 0);
  },
);

test(
  "a cancellation is posted after its call, and a late result is recorded apart",
  "stream",
  isCall,
  async (session, mock, scratch) => {
    await greet(session);
    session.send({ id: 1, method: "tools/call", params: { name: "allowed", arguments: ARGS } });
    const held = await mock.saw(isCall);
    session.send({ method: "notifications/cancelled", params: { requestId: 1 } });
    await mock.saw(({ rpc }) => rpc === "notifications/cancelled");
    held.answer({ content: [] });
    await session.reply(1);
    await session.close();
    assert.deepEqual(scratch.steps().slice(0, 2), ["apply/success", "verify/expired"]);
    assert.equal(scratch.steps().length, 3);
  },
);

test("--request-timeout fails a silent call and cancels it", "stream", isCall, async (session, mock) => {
  const { id, error } = await session.call("listed", { silent: true });
  assert.equal(error.message, "Request failed: no answer within 2 s");
  assert.equal((await mock.saw(({ rpc }) => rpc === "notifications/cancelled")).message.params.requestId, id);
}, ["--request-timeout", "2s"]);

test(
  "HTTP+SSE: a lost stream fails the open call, and the next stream gets a new handshake",
  "sse",
  undefined,
  async (session, mock) => {
    await greet(session);
    const open = session.call("allowed", { ...ARGS, silent: true });
    await mock.saw(isCall);
    mock.sessions.get("1").end();
    assert.equal((await open).error.message, "Request failed: the server ended the event stream");
    assert.ok((await session.call("allowed", ARGS)).result);
    const second = mock.visits.filter(({ url }) => url === "/messages?s=2");
    assert.deepEqual(second.map(({ rpc }) => rpc), ["initialize", "notifications/initialized", "tools/call"]);
  },
);

Deno.test("HTTP+SSE is tried only when initialize gets 400, 404 or 405 with no answer in it", async () => {
  const modern = {
    jsonrpc: "2.0",
    id: null,
    error: { code: -32022, message: "No", data: { supported: ["2026-07-28"] } },
  };
  const cases = [[400, "", 1], [404, "", 1], [405, "", 1], [401, "", 0], [403, "", 0], [500, "", 0], [400, modern, 0], [
    405,
    "",
    0,
    "http",
  ]];
  for (const [status, body, gets, transport = "auto"] of cases) {
    await using mock = await listen((visit) => visit.reply(status, body));
    await using scratch = new Scratch();
    const session = wrapRemote(scratch, mock.url, { flags: ["--transport", transport] });
    await session.request("server/discover", { _meta: META });
    const { error } = await session.request("initialize", HELLO);
    if (body) assert.deepEqual(error, modern.error);
    else assert.match(error.message, new RegExp(`^Request failed: HTTP ${status}`));
    assert.equal(mock.visits.filter(({ method }) => method === "GET").length, gets, `${status} ${transport}`);
  }
});

Deno.test("a server that is down costs each request an error, and is used once it is up", async () => {
  await using mock = await mockRemote("json");
  await using scratch = new Scratch();
  await new Promise((resolve) => mock.server.close(resolve));
  const session = wrapRemote(scratch, mock.url);
  assert.match(
    (await session.request("initialize", HELLO)).error.message,
    /^Request failed: 127\.0\.0\.1:\d+: the connection was refused$/,
  );
  await new Promise((resolve) => mock.server.listen(mock.port, "127.0.0.1", resolve));
  await greet(session);
  assert.ok((await session.call("allowed", ARGS)).result);
});
