// Where credentials come from, where they go, and that they show nowhere.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { connect } from "node:net";
import { event, greet, HELLO, KEY, listen, mockRemote, wrapRemote } from "../support/http_mock.ts";
import { MAPPING, MOCK_SERVER, Scratch, script, WINDOWS } from "../support/scratch.ts";

const failure = async (session) => (await session.request("initialize", HELLO)).error.message;

Deno.test("a key that the server echoes in an error appears in no output", async () => {
  const escaped = [...KEY].map((letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`).join("");
  const echoes = [
    (visit) => visit.reply(500, `bad key ${KEY} at ${visit.url}`, { "content-type": "text/plain" }),
    (visit) => visit.reply(500, `${"x".repeat(285)}${KEY}`, { "content-type": "text/plain" }),
    (visit) => visit.reply(401, { detail: visit.headers.authorization.slice(7) }),
    (visit) => visit.reply(403, `{"detail":"${escaped}"}`),
    (visit) => visit.refuse(400, { code: -32602, message: KEY, data: { [KEY]: encodeURIComponent(KEY) } }),
    (visit) => visit.refuse(200, { code: -32602, message: KEY }),
    (visit) => visit.answer({ isError: true, content: [{ type: "text", text: KEY }] }),
    (visit) => visit.stream(`data: noise ${KEY}\n\n${event({ id: "other", result: { key: KEY } })}`).end(),
    (visit) => visit.reply(200, "x", { "content-type": KEY }),
  ];
  await using mock = await mockRemote("json", (visit) => visit.rpc === "tools/call" && echoes.shift()(visit));
  await using scratch = new Scratch();
  const options = { flags: ["--bearer-env", "TOKEN"], env: { TOKEN: "canary-token\r\n" } };
  const session = await greet(wrapRemote(scratch, `${mock.url}?key=canary-query`, options));
  while (echoes.length > 0) await session.call("allowed", { host: "h" });
  const { stdout, stderr } = await session.close();
  assert.equal(mock.visits[0].headers.authorization, "Bearer canary-token");
  assert.match(stdout, /HTTP 500: bad key \[redacted\] at \/mcp\?\[redacted\]/);
  assert.doesNotMatch(stdout + stderr + scratch.read("audit.jsonl"), /canary|\\u0063/i);
});

Deno.test("a 401 names the headers, and says so where it asks for OAuth", async () => {
  const challenges = [{}, { "www-authenticate": 'Bearer resource_metadata="/.well-known/oauth-protected-resource"' }];
  await using mock = await listen((visit) => visit.reply(401, "<p>No</p>", challenges.shift()));
  await using scratch = new Scratch();
  const session = wrapRemote(scratch, mock.url);
  assert.equal(await failure(session), "Request failed: HTTP 401, the server rejected the credentials (x-key)");
  assert.match(
    await failure(session),
    /rejected the credentials \(x-key\), or the server wants a sign-in.* login --url \S+$/,
  );
  assert.equal(mock.visits.length, 2);
});

Deno.test("a redirect or an endpoint is followed within the origin, and nowhere else", async () => {
  await using other = await listen((visit) => visit.reply(500));
  await using mock = await mockRemote("json", (visit) => {
    const location = { "/old": "/mcp", "/away": other.url, "/loop": "/loop" }[visit.url];
    if (visit.url === "/sse") return visit.stream(`event: endpoint\ndata: ${other.url}\n\n`);
    return location && visit.reply(307, "", { location });
  });
  await using scratch = new Scratch();
  await greet(wrapRemote(scratch, `${mock.origin}/old`));
  assert.equal(mock.visits[1].headers["x-key"], KEY);
  assert.match(await failure(wrapRemote(scratch, `${mock.origin}/loop`)), /redirected more than 5 times/);
  const away =
    `Request failed: ${mock.origin} points to ${other.origin}, which is another origin; nothing was sent there`;
  assert.equal(await failure(wrapRemote(scratch, `${mock.origin}/away`)), away);
  assert.equal(await failure(wrapRemote(scratch, `${mock.origin}/sse`, { flags: ["--transport", "sse"] })), away);
  assert.equal(other.visits.length, 0);
});

Deno.test("a fault in the flags or variables stops the start, and repeats no credential", async () => {
  await using mock = await listen((visit) => visit.reply(500));
  await using scratch = new Scratch();
  const header = (...words) => ["--url", mock.url, "--header-env", ...words];
  const entry = (
    value,
    pattern,
  ) => [["--server-env", "THE_KEY"], typeof value === "string" ? value : JSON.stringify(value), 1, pattern];
  const cases = [
    [header("X-Key=THE_KEY"), undefined, 1, /THE_KEY is unset or empty/],
    [header("X-Key=THE_KEY"), "Bearer ${canary}", 1, /THE_KEY: it holds a placeholder/],
    [header("X-Key=THE_KEY"), "Bearer ", 1, /THE_KEY: it holds no credential/],
    [header("X-Key=THE_KEY"), "canary\nX-More: 1", 1, /THE_KEY: it holds a line break/],
    [header("X-Key=sk_canary"), undefined, 1, /the variable given to --header-env is unset/],
    [header("Authorization: Bearer canary"), undefined, 2, /takes NAME=VARIABLE/],
    [header("Authorization:", "Bearer", "canary"), undefined, 2, /unexpected words/],
    [header("Host=THE_KEY"), "canary", 2, /cannot set Host/],
    [header("A=THE_KEY", "--header-env", "a=THE_KEY"), "canary", 2, /sets a twice/],
    [["--url", mock.url.replace("//", "//user:canary@")], undefined, 2, /may not hold a password/],
    [["--url", "canary"], undefined, 2, /must be a URL/],
    [["--url", mock.url, "--", "canary"], undefined, 2, /in one way only/],
    [["--validate-url", mock.url, "--", ...MOCK_SERVER], undefined, 2, /--validate-url is for a remote server/],
    entry("canary", /JSON object/),
    entry({ command: "canary", url: mock.url }, /either "command" or "url"/),
    entry({ command: "x", args: "canary" }, /"args" must be a list/),
    entry({ command: "x", env: { A: ["canary"] } }, /"A" in "env" must be a string/),
    entry({ command: "x", cwd: scratch.path("absent") }, /its folder .* does not exist/),
    entry({ url: mock.url, type: "ws" }, /"type" must be one of/),
    entry({ url: mock.url, headers: { "X-Key": "${canary}" } }, /X-Key in THE_KEY: it holds a placeholder/),
  ];
  const mapping = scratch.write("m.yml", MAPPING);
  for (const [flags, value, expected, pattern] of cases) {
    const { status, stderr } = await scratch.run(["wrap", "--mapping", mapping, ...flags], {
      env: scratch.identity({ THE_KEY: value }),
    });
    assert.match(stderr, pattern);
    assert.doesNotMatch(stderr, /canary/);
    assert.equal(status, expected, stderr);
  }
  assert.equal(mock.visits.length, 0);
});

Deno.test("--server-env starts a local server with its env and cwd, and without the variable", async () => {
  await using scratch = new Scratch();
  const file = scratch.write(
    "sub/show.js",
    "console.error(JSON.stringify([Deno.cwd(), Deno.args, Deno.env.toObject()]));",
  );
  const [command, ...args] = script(file, "a b", 8);
  const entry = {
    type: "stdio",
    command,
    args,
    cwd: scratch.path("sub"),
    env: { TOKEN: "t", PORT: 80, GONE: null },
    disabled: false,
  };
  const env = { ENTRY: `\ufeff${JSON.stringify(entry, null, 2)}\r\n`, GONE: "1", KEPT: "1" };
  const { stderr } = await scratch.wrap({ server: [], flags: ["--server-env", "ENTRY"], env }).close();
  const [cwd, words, { TOKEN, PORT, KEPT, ...rest }] = JSON.parse(stderr);
  assert.deepEqual([cwd, words, TOKEN, PORT, KEPT], [scratch.path("sub"), ["a b", "8"], "t", "80", "1"]);
  assert.deepEqual(Object.keys(rest).filter((name) => /^(ENTRY|GONE|WARLOG_)/.test(name)), []);
});

Deno.test("--server-env reaches a remote server with its type, headers and login", async () => {
  await using mock = await mockRemote("sse");
  await using scratch = new Scratch();
  const entry = { type: "sse", url: mock.url.replace("//", "//me:p%40ss+@"), headers: { "X-Key": KEY, Accept: "*/*" } };
  await greet(scratch.wrap({ server: [], flags: ["--server-env", "ENTRY"], env: { ENTRY: JSON.stringify(entry) } }));
  const [{ method, headers }] = mock.visits;
  assert.deepEqual([method, headers["x-key"], headers.authorization, headers.accept], [
    "GET",
    KEY,
    `Basic ${btoa("me:p@ss+")}`,
    "text/event-stream",
  ]);
});

Deno.test("plain HTTP goes through HTTP_PROXY with a warning, and loopback goes direct without one", async () => {
  await using proxy = await mockRemote("json");
  await using direct = await mockRemote("json");
  await using scratch = new Scratch();
  const local = await greet(wrapRemote(scratch, direct.url, { env: { HTTP_PROXY: proxy.origin } }));
  assert.equal((await local.close()).stderr, "");
  assert.equal(proxy.visits.length, 0);
  const far = await greet(
    wrapRemote(scratch, "http://mcp.test/mcp", { env: { HTTP_PROXY: `127.0.0.1:${proxy.port}` } }),
  );
  assert.match(
    (await far.close()).stderr,
    /credentials \(x-key\) will cross the network unencrypted to http:\/\/mcp\.test;/,
  );
  assert.equal(proxy.visits[0].url, "http://mcp.test/mcp");
});

function certificate(scratch) {
  const request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -days 2 -addext";
  execFileSync("openssl", [...request.split(" "), "subjectAltName=DNS:mcp.test,IP:127.0.0.1"], {
    cwd: scratch.folder,
    stdio: "ignore",
  });
  return { key: scratch.read("key.pem"), cert: scratch.read("cert.pem") };
}

Deno.test("a private CA is trusted only if the system or NODE_EXTRA_CA_CERTS has it", { ignore: WINDOWS }, async () => {
  await using scratch = new Scratch();
  await using mock = await mockRemote("json", undefined, certificate(scratch));
  for (const env of [{}, { NODE_TLS_REJECT_UNAUTHORIZED: "0" }]) {
    assert.match(await failure(wrapRemote(scratch, mock.url, { env })), /certificate.*NODE_EXTRA_CA_CERTS/);
  }
  assert.equal(mock.visits.length, 0);
  await greet(wrapRemote(scratch, mock.url, { env: { NODE_EXTRA_CA_CERTS: scratch.path("cert.pem") } }));
  // On Linux this variable says where the system's store is.
  if (Deno.build.os === "linux") {
    await greet(wrapRemote(scratch, mock.url, { env: { SSL_CERT_FILE: scratch.path("cert.pem") } }));
  }
});

Deno.test(
  "HTTPS_PROXY carries streams through a tunnel, and its password is not shown",
  { ignore: WINDOWS },
  async () => {
    await using scratch = new Scratch();
    await using mock = await mockRemote("sse", undefined, certificate(scratch));
    await using proxy = await listen((visit) => visit.reply(500));
    proxy.server.on("connect", ({ headers }, socket) => {
      socket.on("error", () => {});
      if (headers["proxy-authorization"] !== `Basic ${btoa("me:right")}`) return socket.end("HTTP/1.1 407 Who\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(connect(mock.port, "127.0.0.1").on("error", () => {})).pipe(socket);
    });
    const through = (password, host = "mcp.test") => {
      const HTTPS_PROXY = proxy.origin.replace("//", `//me:${password}@`);
      return wrapRemote(scratch, `https://${host}/mcp`, {
        env: { HTTPS_PROXY, NODE_EXTRA_CA_CERTS: scratch.path("cert.pem") },
      });
    };
    const session = await greet(through("right"));
    const text = "0123456789".repeat(50_000);
    assert.ok(JSON.parse((await session.call("listed", { text })).result.content[0].text).text === text);
    assert.match(await failure(through("right", "other.test")), /altnames/);
    const refused = await failure(through("canary"));
    assert.match(refused, /through the proxy 127\.0\.0\.1:\d+: .*407/);
    assert.doesNotMatch(refused, /canary/);
  },
);
