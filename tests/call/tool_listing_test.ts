import assert from "node:assert/strict";
import { listTools, sessionMeta } from "../../src/rpc/list_tools.ts";
import { sha256, sortedJson } from "../support/digests.ts";
import { HEADER, Scratch, script } from "../support/scratch.ts";

const tool = (name, more = {}) => ({ name, inputSchema: { type: "object", properties: { host: {} } }, ...more });
const pinOf = (definition) => `sha256:${sha256(sortedJson(definition))}`;
const pinned = (pin) =>
  `${HEADER}tool_mappings:\n  scan: { action_id: host.isolate, subject_param: host, pin: ${pin} }\n`;

/** A stdio server. `answer` is the source of a function from a request to the rest of its reply. */
const server = (scratch, answer) =>
  script(scratch.write(
    "server.mjs",
    `import process from "node:process";
    import { createInterface } from "node:readline";
    const tool = ${tool}, answer = ${answer}, state = {};
    createInterface({ input: process.stdin }).on("line", (line) => {
      const request = JSON.parse(line);
      if (request.id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...answer(request, state) }));
    });`,
  ));

Deno.test("a listing ends, with every tool once, however the server uses cursors", async () => {
  const page = (names, nextCursor) => ({ result: { tools: [...names].map((name) => tool(name)), nextCursor } });
  const refusal = { error: { code: -32602, message: "Invalid cursor" } };
  for (
    const [kind, expected, answer] of [
      ["repeats its cursor", "a", () => page("a", "same")],
      ["ends with an empty cursor", "ab", (cursor) => cursor ? page("b", "") : page("a", "2")],
      ["refuses its empty cursor", "a", (cursor) => cursor === undefined ? page("a", "") : refusal],
      ["means its empty cursor", "ab", (cursor) => cursor === undefined ? page("a", "") : page("b", null)],
      ["pages under one cursor", "abc", (_, n) => page("abc"[n] ?? "", "same")],
      ["ignores cursors and makes new ones", "a", (_, n) => page("a", `c${n}`)],
      ["goes round", "ab", (_, n) => page("ab"[n % 2], `c${n % 2}`)],
      ["has an empty page in the middle", "ab", (_, n) => n < 2 ? page(["a", ""][n], `c${n}`) : page("b")],
    ]
  ) {
    let pages = 0;
    const tools = await listTools((_, { cursor }) => Promise.resolve(answer(cursor, pages++)));
    assert.deepEqual([tools.map(({ name }) => name).join(""), pages <= 4], [expected, true], kind);
  }
  await assert.rejects(listTools((_, { cursor }) => Promise.resolve(cursor ? refusal : page("a", "2"))), /Invalid/);
});

Deno.test("the proxy's own listing carries the client's _meta, without its progress token", () => {
  assert.deepEqual(sessionMeta({ "example.com/tenant": "a", progressToken: 1 }), { "example.com/tenant": "a" });
});

Deno.test("a pinned tool on the first page runs although a later page fails", async () => {
  await using scratch = new Scratch();
  const command = server(scratch, ({ method, params }) => {
    if (method !== "tools/list") return { result: { content: [] } };
    return params.cursor
      ? { error: { code: -1, message: "no" } }
      : { result: { tools: [tool("scan")], nextCursor: "2" } };
  });
  const proxy = scratch.wrap({ mapping: pinned(pinOf(tool("scan"))), server: command });
  assert.ok((await proxy.call("scan", { host: "h" })).result);
});

Deno.test("draft and check see what each kind of client sees, and a list of pins accepts each", async () => {
  await using scratch = new Scratch();
  const command = server(scratch, ({ method, params }, state) => {
    if (method === "initialize") state.capabilities = params.capabilities;
    if (method !== "tools/list") return { result: { content: [] } };
    const modern = params._meta?.["io.modelcontextprotocol/clientCapabilities"];
    const tools = [modern ? tool("scan", { title: "new" }) : tool("scan")];
    if (state.capabilities?.sampling) tools.push(tool("summarize"));
    if (modern?.elicitation) tools.push(tool("confirm"));
    return { result: { tools } };
  });
  const pins = [tool("scan"), tool("scan", { title: "new" })].map(pinOf);
  const both = `[${pins.join(", ")}]`;
  const { stdout } = await scratch.run(["draft", "--", ...command]);
  assert.deepEqual(stdout.match(/(?<=^ {2}# )\w+(?=:)/gm), ["scan", "summarize", "confirm"]);
  assert.ok(stdout.includes(`pin: ${both}\n`));

  const check = (pin) => scratch.run(["check", "--mapping", scratch.write("m.yml", pinned(pin)), "--", ...command]);
  assert.match((await check(both)).stdout, /lists 3 tools.*fits the server/s);
  assert.match((await check(pins[0])).stdout, /"scan" differs from its pin for some clients/);
  for (const pin of ["[]", "[sha256:0]", "7"]) assert.match((await check(pin)).stderr, /m\.yml:\d+:\d+: pin must/);
  for (const _meta of [undefined, { "io.modelcontextprotocol/clientCapabilities": {} }]) {
    const proxy = scratch.wrap({ mapping: pinned(both), server: command });
    assert.ok((await proxy.call("scan", { host: "h" }, { _meta })).result);
  }
});

Deno.test("draft lists a server that speaks one version, and exits on the other", async () => {
  await using scratch = new Scratch();
  for (const modern of [true, false]) {
    const answer =
      `({ params }) => Boolean(params._meta) === ${modern} ? { result: { tools: [tool("scan")] } } : process.exit(1)`;
    const { status, stdout, stderr } = await scratch.run(["draft", "--", ...server(scratch, answer)]);
    assert.deepEqual([status, stdout.includes("# scan:"), stderr], [0, true, ""]);
  }
});

Deno.test("a failure_when that could never work stops the mapping from loading", async () => {
  await using scratch = new Scratch();
  const tools = "tool_mappings:\n  t: { action_id: ip.block, subject_param: ip, failure_when: args.a }\n";
  const file = scratch.write("m.yml", `${HEADER}record_results: false\n${tools}`);
  const { stderr } = await scratch.run(["check", "--mapping", file]);
  assert.match(
    stderr,
    /"failure_when" needs result rows[^]*failure_when is not a valid condition: unknown name "args"/,
  );
});
