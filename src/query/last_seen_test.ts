import assert from "node:assert/strict";
import { encode } from "../std/text.ts";
import { MissingSegment } from "../log/source.ts";
import { lastCalls, LOOK_BACK } from "./last_seen.ts";

const HASHES = { prevHash: "0".repeat(64), signature: "1".repeat(64) };
const line = (server, startedAt, more) =>
  `${JSON.stringify({ evidence: { ...more, server }, row: { startedAt, tenantId: "acme" }, ...HASHES })}\n`;

/** A log whose lines, last first, lie `gap` bytes apart. An error among them is thrown. */
function source(lines, gap = 100) {
  const size = lines.length * gap;
  return {
    read: 0,
    size: () => size,
    async *backward() {
      for (const each of lines) {
        if (each instanceof Error) throw each;
        yield [{ start: size - ++this.read * gap, bytes: typeof each === "string" ? encode(each) : each }];
      }
    },
  };
}

Deno.test("the last whole line of each server gives its time", async () => {
  const log = source([
    line("a", "torn").trim(),
    new Uint8Array([0xff, 0x0a]),
    line("other", "5", { recorded: { server: "a" } }),
    line("a", "4"),
    line("a", "3"),
    line('b"ü', "2"),
  ]);
  const times = new Map([["a", "4"], ['b"ü', "2"]]);
  assert.deepEqual(await lastCalls(log, ["a", 'b"ü', "idle"]), { times, whole: true });
});

Deno.test("the search ends with the last server, at its limit, or at a missing segment", async () => {
  const lines = Array(1000).fill(line("a", "1"));
  const [found, far] = [source(lines), source(lines, LOOK_BACK / 4)];
  assert.equal((await lastCalls(found, ["a"])).whole, true);
  assert.equal((await lastCalls(far, ["idle"])).whole, false);
  assert.deepEqual([found.read, far.read], [2, 5]);
  const archived = source([line("a", "1"), new MissingSegment("old", 0, 1)]);
  assert.deepEqual(await lastCalls(archived, ["a", "idle"]), { times: new Map([["a", "1"]]), whole: false });
});
