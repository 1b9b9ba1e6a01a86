import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { line, rawCall, toolCall } from "../support/messages.ts";
import { BINARY, MAPPING, Scratch, script } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const MIB = 1024 * 1024;
const LINUX = Deno.build.os === "linux";

const peakMemory = ({ child }) => 1024 * /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1];

/** Resolves with a growing count once it has stood still for a while. A slow machine can only make it lower. */
async function plateau(read) {
  let [last, since] = [0, 0];
  await eventually("a count to stop growing", () => {
    const now = read();
    if (now !== last) [last, since] = [now, Date.now()];
    return now > 0 && Date.now() - since > 300;
  });
  return last;
}

Deno.test("a message over the limit is refused in either direction, and the next one passes", async () => {
  await using scratch = new Scratch();
  const tools = scratch.write("tools.json", JSON.stringify([{ name: "x".repeat(300_000) }]));
  const proxy = scratch.wrap({ flags: ["--max-message", "4KiB"], env: { MOCK_TOOLS: tools } });
  const sized = (id, size) => rawCall(id, "allowed", `{}${" ".repeat(size + 1 - rawCall(id, "allowed", "{}").length)}`);
  proxy.write(sized(1, 4096) + sized(2, 4097));
  assert.ok((await proxy.reply(1)).result);
  assert.deepEqual((await proxy.reply(2)).error, { code: -32600, message: "Invalid message: it is larger than 4 KiB" });
  assert.match((await proxy.request("tools/list")).error.message, /reply was dropped.*larger than 4 KiB/);
  assert.ok((await proxy.call("allowed")).result);
  assert.equal(scratch.received().length, 3);
});

Deno.test({ name: "a line without end is refused at once, and is not held", ignore: !LINUX }, async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ flags: ["--max-message", "1MiB"] });
  const filler = new Uint8Array(2 * MIB).fill(0x61);
  proxy.write('{"id":1,"method":"tools/call","params":"');
  proxy.write(filler);
  assert.equal((await proxy.reply(1)).error.code, -32600);
  for (let sent = 0; sent < 100; sent++) proxy.write(filler);
  proxy.write("\n");
  assert.ok((await proxy.call("allowed")).result);
  assert.ok(peakMemory(proxy) < 120 * MIB, `${peakMemory(proxy) / MIB} MiB`);
});

Deno.test("nesting may go 256 deep", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  for (const [depth, code] of [[256, undefined], [257, -32600], [200_000, -32600]]) {
    proxy.write(rawCall(depth, "allowed", `{"host":${"[".repeat(depth - 3)}${"]".repeat(depth - 3)}}`));
    assert.equal((await proxy.reply(depth)).error?.code, code);
  }
});

Deno.test("reading stops at 1,024 calls in flight, and goes on as they end", async () => {
  await using scratch = new Scratch();
  // This server answers nothing until the file "go" exists.
  const server = scratch.write(
    "server.js",
    `import { appendFileSync, existsSync } from "node:fs";
    import { createInterface } from "node:readline";
    const ids = [];
    const answer = () => existsSync("go") && ids.splice(0).forEach((id) => console.log(JSON.stringify({ id, result: {} })));
    setInterval(answer, 10);
    createInterface(process.stdin).on("close", process.exit).on("line", (text) => {
      ids.push(JSON.parse(text).id);
      appendFileSync("received", "\\n");
    });`,
  );
  const proxy = scratch.wrap({ server: script(server), flags: ["--durability", "os"] });
  proxy.write(Array.from({ length: 1500 }, (_, id) => line(toolCall(id, "allowed"))).join(""));
  await eventually("1,024 calls", () => scratch.received().length >= 1024);
  assert.equal(await plateau(() => scratch.received().length), 1024);
  scratch.write("go", "");
  await proxy.close();
  assert.equal(proxy.lines.filter((text) => JSON.parse(text).result).length, 1500);
  assert.equal((await scratch.verify()).rows, 3000);
});

Deno.test("a mapping over 4 MiB is refused", async () => {
  await using scratch = new Scratch();
  const { status, stderr } = await scratch.wrap({ mapping: `${MAPPING}#${"x".repeat(4 * MIB)}` }).close();
  assert.equal(status, 1);
  assert.match(stderr, /larger than 4 MiB/);
});

Deno.test({ name: "a client that does not read holds the server back", ignore: !LINUX }, async () => {
  await using scratch = new Scratch();
  const server = scratch.write(
    "server.js",
    `import { appendFileSync } from "node:fs";
    const text = JSON.stringify({ jsonrpc: "2.0", method: "notifications/x", params: "x".repeat(${MIB / 4}) }) + "\\n";
    for (let sent = 0; sent < 400; sent++) {
      appendFileSync("received", "\\n");
      await new Promise((resolve) => process.stdout.write(text, resolve));
    }`,
  );
  const proxy = scratch.wrap({ server: script(server) });
  proxy.child.stdout.removeAllListeners("data").pause();
  assert.ok(await plateau(() => scratch.received().length) < 40, "the server was not held back");
  let lines = 0;
  proxy.child.stdout.on("data", (chunk) => lines += chunk.split("\n").length - 1).resume();
  assert.equal((await proxy.exited).status, 0);
  assert.equal(lines, 400);
});

Deno.test({ name: "a server that does not read holds the client back", ignore: !LINUX }, async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ server: ["sh", "-c", "until [ -e go ]; do sleep 0.05; done; wc -l >count"] });
  const text = line({ method: "notifications/x", params: "x".repeat(MIB / 4) });
  let sent = 0;
  const sending = (async () => {
    while (sent++ < 400) await new Promise((resolve) => proxy.child.stdin.write(text, resolve));
  })();
  assert.ok(await plateau(() => sent) < 40, "the client was not held back");
  scratch.write("go", "");
  await sending;
  assert.ok(peakMemory(proxy) < 120 * MIB, `${peakMemory(proxy) / MIB} MiB`);
  await proxy.close();
  assert.equal(Number(scratch.read("count")), 400);
});

/** Answers the call 1 with `size` bytes of text, adds a notification, and exits. */
const lastWords = (scratch, size) =>
  script(scratch.write(
    "server.js",
    `process.stdin.once("data", () => {
      const text = JSON.stringify({ id: 1, result: { text: "x".repeat(${size}) } }) + "\\n" + ${
      JSON.stringify(line({ method: "notifications/last" }))
    };
      process.stdout.write(text, () => process.exit(0));
    });`,
  ));

Deno.test("a 60 MiB reply arrives whole, though the server exits right after it", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ server: lastWords(scratch, 60 * MIB) });
  proxy.send(toolCall(1, "allowed"));
  assert.equal((await proxy.exited).status, 0);
  assert.equal(JSON.parse(proxy.lines[0]).result.text.length, 60 * MIB);
  assert.equal(JSON.parse(proxy.lines[1]).method, "notifications/last");
  assert.deepEqual(scratch.steps(), ["apply/success", "verify/success"]);
});

Deno.test({ name: "a large last reply reaches a shell pipe whose reader starts late", ignore: !LINUX }, async () => {
  await using scratch = new Scratch();
  const wrap = [BINARY, "wrap", "--mapping", scratch.write("m.yml", MAPPING), "--", ...lastWords(scratch, 5_000_000)];
  const late = "until grep -qs verify audit.jsonl; do sleep 0.05; done; sleep 0.7; cat";
  const shell = scratch.spawn(["sh", "-c", `"$@" | { ${late}; }`, "sh", ...wrap], { env: scratch.identity() });
  shell.send(toolCall(1, "allowed"));
  await shell.close();
  assert.equal(JSON.parse(shell.lines[0]).result.text.length, 5_000_000);
  assert.equal(shell.lines.length, 2);
});
