// `wrap --url`, `check` and `draft` with the home's tokens.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { TokenStore } from "../../../src/remote/oauth/node/token_store.ts";
import { greet, HELLO, META } from "../../support/http_mock.ts";
import { logIn, mockOAuth } from "../../support/oauth_mock.ts";
import { BINARY, ROOT, Scratch, unixTest } from "../../support/scratch.ts";
import { eventually } from "../../support/session.ts";

const wrap = (scratch, mock, env) =>
  scratch.wrap({ server: [], flags: ["--url", mock.url, "--durability", "os"], env });
const storeOf = (scratch, mock) => new TokenStore(scratch.path(".warlog"), new URL(mock.url));
const call = (session, args) => session.call("allowed", { host: "h", ...args });
const ran = (mock) => mock.mcp.posts("tools/call").filter(({ response }) => response.statusCode < 300).length;

/** Makes the stored token due for a refresh, and with `expired` past its end too. */
function age(store, expired = true) {
  const login = store.read();
  store.write({ ...login, tokens: { ...login.tokens, refreshAt: 0, ...expired && { expiresAt: 0 } } });
}

for (const kind of ["json", "sse"]) {
  unixTest(
    `${kind}: with no token the error names login, and a login, a revocation and a logout need no restart`,
    async () => {
      await using scratch = new Scratch();
      await using mock = await mockOAuth(kind);
      const browser = `touch ${scratch.path("opened")}`;
      const session = wrap(scratch, mock, { BROWSER: browser });
      const command = `: warlog-mcp-proxy login --url ${mock.url}`;
      const refused = async (reply, words) => {
        const { message } = (await reply).error;
        assert.ok(message.includes(words) && message.endsWith(command), message);
      };
      await refused(session.request("initialize", HELLO), "wants a sign-in");
      assert.deepEqual(mock.requests, []);

      await logIn(scratch, ["--url", mock.url]);
      assert.ok((await call(await greet(session))).result);
      mock.expireAccessTokens();
      assert.ok((await call(session)).result);
      assert.deepEqual([mock.refreshes().length, ran(mock)], [1, 2]);

      mock.endGrants();
      age(storeOf(scratch, mock));
      await refused(call(session), "expired or was revoked");
      await refused(call(session), "expired or was revoked");
      assert.equal(mock.refreshes().length, 2, "a refresh token that has failed is not tried again");

      await logIn(scratch, ["--url", `${mock.url}/`]);
      assert.ok((await call(session)).result);
      mock.on["/revoke"] = () => new Response();
      await scratch.run(["logout", "--url", mock.url]);
      await refused(call(session), "wants a sign-in");
      assert.ok(!readdirSync(scratch.folder).includes("opened"));
    },
  );
}

Deno.test("a 401 that first comes at tools/call, and a 403 for a scope, both lead to the right login", async () => {
  await using scratch = new Scratch();
  await using mock = await mockOAuth("stateless");
  await scratch.run(["init"]);
  mock.isOpen = ({ rpc }) => rpc !== "tools/call";
  mock.mcp.special = (visit) =>
    visit.rpc === "tools/call" && visit.grant && !visit.grant.scope.includes("write") &&
    visit.reply(403, "", { "www-authenticate": 'Bearer error="insufficient_scope", scope="write"' });
  const session = wrap(scratch, mock);
  const attempt = () => session.call("allowed", { host: "h" }, { _meta: META });
  assert.match((await attempt()).error.message, /HTTP 401.* login --url/);
  await logIn(scratch, ["--url", mock.url]);
  assert.match((await attempt()).error.message, /HTTP 403.*lacks a scope \(write\); .* login --url/);
  await logIn(scratch, ["--url", mock.url]);
  assert.ok((await attempt()).result);
  assert.deepEqual(mock.sent("/authorize").map(({ scope }) => scope), ["read", "read write"]);
  assert.deepEqual([mock.mcp.posts("tools/call").length, mock.refreshes().length], [3, 0]);
});

Deno.test("a call goes again only after a 401 that shows it did not run, and only once", async () => {
  await using scratch = new Scratch();
  await using mock = await mockOAuth();
  await logIn(scratch, ["--url", mock.url]);
  const session = await greet(wrap(scratch, mock));
  const cases = [
    [(visit) => visit.reply(500), 1, 0],
    [(visit) => visit.request.socket.destroy(), 1, 0],
    [(visit) => visit.reply(403), 1, 0],
    [(visit) => visit.refuse(401, { code: 1, message: "the tool's own backend said 401" }), 1, 1],
  ];
  const always401 = (visit) => visit.reply(401, "", { "www-authenticate": "Bearer" });
  const attempt = async ([answer, sends, refreshes]) => {
    const before = [mock.mcp.posts("tools/call").length, mock.refreshes().length];
    mock.mcp.special = (visit) => visit.rpc === "tools/call" && answer(visit);
    assert.ok((await call(session)).error);
    assert.deepEqual([mock.mcp.posts("tools/call").length - before[0], mock.refreshes().length - before[1]], [
      sends,
      refreshes,
    ]);
  };
  for (const each of cases) await attempt(each);
  await logIn(scratch, ["--url", mock.url]);
  await attempt([always401, 2, 1]);
});

Deno.test("the tokens outlive an outage of the authorization server, and a damaged file asks for a login", async () => {
  await using scratch = new Scratch();
  await using mock = await mockOAuth();
  await logIn(scratch, ["--url", mock.url]);
  const [session, store] = [await greet(wrap(scratch, mock)), storeOf(scratch, mock)];
  mock.on["/token"] = () => new Response("", { status: 503 });
  age(store, false);
  assert.ok((await call(session)).result, "a token that has not expired still serves");
  age(store);
  assert.match((await call(session)).error.message, /could not be refreshed: .*HTTP 503; the sign-in is kept/);
  delete mock.on["/token"];
  assert.ok((await call(session)).result);

  const text = readFileSync(store.path, "utf8");
  Deno.writeTextFileSync(store.path, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  assert.ok((await call(session)).result);
  Deno.writeTextFileSync(store.path, text.slice(0, -20));
  assert.match((await call(session)).error.message, /is damaged, or from a later version.* login --url/);
  await logIn(scratch, ["--url", mock.url]);
  assert.ok((await call(session)).result);
});

unixTest("a proxy that is told to stop during a refresh stores the new token first", async () => {
  await using scratch = new Scratch();
  await using mock = await mockOAuth();
  await logIn(scratch, ["--url", mock.url]);
  const [store, held] = [storeOf(scratch, mock), Promise.withResolvers()];
  age(store);
  mock.on["/token"] = () => held.promise;
  const session = wrap(scratch, mock);
  session.send({ id: 1, method: "initialize", params: HELLO });
  await eventually("the refresh", () => mock.refreshes().length > 0);
  session.child.kill();
  setTimeout(held.resolve, 200);
  await session.exited;
  assert.equal(store.read().tokens.refresh, mock.issued.at(-1));
});

unixTest("a token reaches only its own URL, and no output or other file, though the server echoes it", async () => {
  await using scratch = new Scratch();
  await using mock = await mockOAuth();
  const outputs = [await logIn(scratch, ["--url", mock.url])];
  const home = ["--home", scratch.path(".warlog")];
  const session = await greet(scratch.spawn([BINARY, "wrap", ...home, "--url", mock.url]));
  const text = (token) => ({
    content: [{ type: "text", text: `${JSON.stringify(token).replace("/", "\\/")} ${encodeURIComponent(token)}` }],
  });
  const echoes = [
    (visit, token) => visit.answer(text(token)),
    (visit, token) => visit.answer({ content: [], structuredContent: { [token]: mock.issued } }),
    (visit, token) => visit.answer({ ...text(token), isError: true }),
    (visit, token) => visit.refuse(200, { code: 1, message: token, data: token }),
    (visit, token) => visit.reply(500, token, { "content-type": "text/plain" }),
    (visit, token) =>
      visit.reply(403, "", { "www-authenticate": `Bearer error="insufficient_scope", scope="${token}"` }),
    (visit, token) => {
      const lines = [token, { method: "notifications/message", params: { data: token } }, {
        id: visit.message.id,
        result: text(token),
      }];
      return visit.stream(
        lines.map((line) => `data: ${JSON.stringify(line === token ? line : { jsonrpc: "2.0", ...line })}\n\n`).join(
          "",
        ),
      ).end();
    },
  ];
  for (const echo of echoes) {
    mock.mcp.special = (visit) => visit.rpc === "tools/call" && echo(visit, visit.headers.authorization.slice(7));
    assert.match(JSON.stringify(await call(session)), /\[redacted\]/);
    age(storeOf(scratch, mock));
  }
  outputs.push(await session.close());
  mock.mcp.special = (visit) =>
    visit.rpc === "tools/list" && visit.answer({ tools: [{ name: visit.headers.authorization, inputSchema: {} }] });
  for (const command of ["draft", "check"]) {
    outputs.push(await scratch.run([command, "--url", mock.url]));
    assert.match(outputs.at(-1).stdout, /Bearer \[redacted\]/);
  }

  mock.mcp.special = undefined;
  const seen = mock.mcp.visits.length;
  for (const other of [`${mock.url}/other`, `${mock.url}?key=canary-key`]) {
    outputs.push(await scratch.run(["draft", "--url", other]));
    assert.match(outputs.at(-1).stderr, /wants a sign-in.* login --url /);
  }
  assert.deepEqual(mock.mcp.visits.slice(seen).filter(({ headers }) => headers.authorization), []);

  const files = readdirSync(scratch.folder, { recursive: true }).filter((name) =>
    statSync(scratch.path(name)).isFile()
  );
  for (const name of files.filter((each) => each.includes("/tokens/"))) {
    assert.equal(statSync(scratch.path(name)).mode & 0o777, 0o600);
  }
  assert.equal(statSync(scratch.path(".warlog", "tokens")).mode & 0o777, 0o700);
  const others = files.filter((name) => scratch.path(name) !== storeOf(scratch, mock).path);
  const everything = JSON.stringify(outputs) + others.map((name) => scratch.read(name)).join("");
  for (const token of [...mock.issued.map((each) => each.slice(3, -2)), "canary-key"]) {
    assert.ok(!everything.includes(token), token);
  }
});

Deno.test("version 1 of the token file is read", async () => {
  await using scratch = new Scratch();
  const name = ".warlog/tokens/7a930d27a3f5c4643da88c1794444840.json";
  scratch.write(name, readFileSync(`${ROOT}/tests/fixtures/oauth/login-v1.json`));
  const { tokens, client } = storeOf(scratch, { url: "https://mcp.example.com/mcp" }).read();
  assert.deepEqual([tokens.access, tokens.refresh, client.id], ["example-access", "example-refresh", "example-client"]);
});
