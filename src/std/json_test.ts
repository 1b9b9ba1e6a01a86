import assert from "node:assert/strict";
import * as fc from "fast-check";
import { sortedJson } from "../../tests/support/digests.ts";
import { anyJson, holds } from "../../tests/support/properties.ts";
import { canonicalBytes, canonicalJson, compactJson, Lookalikes, streamCanonical } from "./json.ts";
import { concat } from "./text.ts";

Deno.test("canonical JSON equals a plain implementation's, and parses back to its value", () =>
  holds(500, anyJson, (value) => {
    assert.equal(canonicalJson(value), sortedJson(value));
    assert.deepEqual(JSON.parse(canonicalJson(value)), value);
    assert.equal(compactJson(value), JSON.stringify(value));
  }));

Deno.test("text survives wherever it meets the end of the buffer", () =>
  holds(200, fc.integer({ min: 16_370, max: 16_390 }), fc.constantFrom("é", "日", "🚀"), (length, last) => {
    // A value this large makes the writer start again with its smallest buffer.
    if (length % 10 === 0) canonicalJson("x".repeat(5_000_000));
    const value = ["x".repeat(length), last.repeat(length)];
    assert.equal(canonicalJson(value), JSON.stringify(value));
  }));

Deno.test("a key is a lookalike if any case-insensitive decoder would take it for ours", () => {
  const names = new Lookalikes(["id", "params", "taskId"]);
  const imitations = { ID: "id", "İd": "id", "ıd": "id", "id\0x": "id", "paramſ": "params", "tas\u212aId": "taskId" };
  for (const [key, name] of Object.entries(imitations)) assert.equal(names.of(key), name, key);
  for (const key of ["id", "taskId", "ids", "task_id", ""]) assert.equal(names.of(key), undefined, key);
});

Deno.test("a long text has the same canonical bytes in pieces, wherever its characters fall", () => {
  const unit = fc.constantFrom("a", "é", "\n", '"', "😀", "\ud83d", "\ude00");
  fc.assert(
    fc.property(fc.integer({ min: 32_760, max: 32_770 }), fc.string({ unit, minLength: 1 }), (pad, text) => {
      const value = { a: ["x".repeat(pad) + text.repeat(3000), text], b: text }, pieces = [];
      const length = streamCanonical(value, (bytes) => pieces.push(...bytes.length ? [bytes.slice()] : []));
      const expected = new TextEncoder().encode(JSON.stringify(value));
      assert.deepEqual([concat(pieces), canonicalBytes(value), length], [expected, expected, expected.length]);
    }),
    { seed: 21, numRuns: 60 },
  );
});
