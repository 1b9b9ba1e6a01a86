import assert from "node:assert/strict";
import * as fc from "fast-check";
import { decode, encode } from "../std/text.ts";
import { bodyFrame, readEvents, TooLarge } from "./bodies.ts";

const responseOf = (bytes, size) => ({
  async read(receive) {
    for (let at = 0; at < bytes.length; at += size) await receive(bytes.slice(at, at + size));
  },
});

Deno.test("events give the same one-line messages, whatever the line ends and wherever the chunks are cut", async () => {
  const inputs = [
    fc.array(fc.jsonValue({ stringUnit: "binary" }), { maxLength: 3 }),
    fc.constantFrom("\n", "\r\n", "\r"),
    fc.integer({ min: 1, max: 40 }),
  ];
  await fc.assert(
    fc.asyncProperty(...inputs, async (results, end, size) => {
      const messages = results.map((result, id) => JSON.parse(JSON.stringify({ jsonrpc: "2.0", id, result })));
      const events = messages.map((message, id) =>
        `: note\nid: ${id}\n${JSON.stringify(message, null, 1).split("\n").map((line) => `data:${line}\n`).join("")}\n`
      );
      const text = `\ufeffretry: 7\nid: start\ndata:\n\nevent: ping\ndata: 1\n\n${events.join("")}`.replaceAll(
        "\n",
        end,
      );
      const [lines, cursor] = [[], {}];
      await readEvents(responseOf(encode(text), size), 1e6, {
        cursor,
        message: ({ bytes }) => void lines.push(decode(bytes)),
      });
      for (const line of lines) assert.match(line, /^[^\r\n]+\n$/);
      assert.deepEqual(lines.map((line) => JSON.parse(line)), messages);
      assert.deepEqual(cursor, { retryMs: 7, lastId: messages.length > 0 ? `${messages.length - 1}` : "start" });
    }),
    { seed: 1 },
  );
});

Deno.test("an event that is cut short moves no cursor, and one that never ends is not held", async () => {
  const sink = { cursor: {}, message: () => assert.fail() };
  await readEvents(responseOf(encode('id: 1\ndata: {"jsonrpc":"2.0","method":"a"}\n'), 9), 100, sink);
  assert.deepEqual(sink.cursor, {});
  await assert.rejects(readEvents(responseOf(encode(`data: ${"x".repeat(9000)}`), 500), 100, sink), TooLarge);
});

Deno.test("removing line ends never makes a message of what was none", () => {
  for (const json of ['{"id":1\n2,"result":0}', '{"id":1,"result":"a\nb"}']) {
    assert.equal(bodyFrame(encode(json)).kind, "invalid");
  }
});
