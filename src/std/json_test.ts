import assert from "node:assert/strict";
import * as fc from "fast-check";
import { sortedJson } from "../../tests/support/digests.ts";
import { anyJson, holds } from "../../tests/support/properties.ts";
import { canonicalJson, compactJson, Lookalikes } from "./json.ts";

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
