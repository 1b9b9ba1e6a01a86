import assert from "node:assert/strict";
import * as fc from "fast-check";
import { anyJson, awkwardText, holds } from "../../tests/support/properties.ts";
import { compactJson } from "./json.ts";
import { parseJson } from "./parse_json.ts";

Deno.test("valid JSON gives its value, however it is spaced", () =>
  holds(500, anyJson, fc.constantFrom("", " ", "\t"), (value, indent) => {
    const { values: _, ...parsed } = parseJson(JSON.stringify(value, null, indent));
    assert.deepEqual(parsed, { ok: true, value, repeats: false });
  }));

Deno.test("the limit on values counts those at every depth, and nothing inside a string", () => {
  const text = '{"a":[1,2,{"b":",,,[[["}]}';
  assert.deepEqual([parseJson(text, 6).values, parseJson(text, 5)], [6, { ok: false, fault: "values" }]);
});

Deno.test("a damaged text is accepted only if JSON.parse accepts it", () =>
  holds(1000, anyJson, fc.nat(), awkwardText, (value, place, insertion) => {
    const whole = JSON.stringify(value), at = place % whole.length;
    const text = whole.slice(0, at) + insertion.slice(0, 2) + whole.slice(at + 1);
    const parsed = parseJson(text);
    if (parsed.ok) assert.deepEqual(JSON.parse(compactJson(parsed.value)), JSON.parse(text));
    else assert.throws(() => JSON.parse(text), SyntaxError);
  }));

Deno.test("a repeated key is found at any depth, in any spelling", () =>
  holds(500, awkwardText, anyJson, anyJson, fc.nat(3), (key, first, second, depth) => {
    const escaped = key.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
    const object = `{${JSON.stringify(key)}:${JSON.stringify(first)},"${escaped}":${JSON.stringify(second)}}`;
    assert.equal(parseJson(`${'[1.0,{"a":'.repeat(depth)}${object}${"}]".repeat(depth)}`).repeats, true);
  }));

Deno.test("a number keeps the digits with which it was written", () =>
  holds(500, fc.stringMatching(/^-?(0|[1-9]\d{0,25})(\.\d{1,20})?([eE][+-]?\d{1,3})?$/), (digits) => {
    const text = `{"a":[7,${digits}],"b":"${digits}"}`;
    assert.equal(compactJson(parseJson(text).value), text);
  }));
