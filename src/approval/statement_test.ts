import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseJson } from "../std/parse_json.ts";
import { isSheet, readStatement, writeArgumentsText, writeStatement } from "./statement.ts";

const TEXT = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom('"\ndecision: approve', "\ud800", "sha256:"));
const TERMS = fc.record({
  tenant: TEXT,
  server: TEXT,
  tool: TEXT,
  action: TEXT,
  digest: fc.constant("a".repeat(64)),
  mapping: fc.constant("b".repeat(64)),
  nonce: fc.uuid(),
  expiresAt: fc.integer({ min: 0, max: 4e12 }),
}, { noNullPrototype: true });

Deno.test("a statement is ten lines of ASCII, and reads back as what was signed", () => {
  const property = fc.property(fc.constantFrom("approve", "deny"), TERMS, (verdict, terms) => {
    const text = writeStatement(verdict, terms);
    assert.match(text, /^(?:[ -~]+\n){10}$/);
    assert.deepEqual(readStatement(text), { verdict, terms });
    for (const other of [`${text}\n`, text.replace("/v1", "/v2"), text.replace("tool: ", "tool:  ")]) {
      assert.equal(readStatement(other), undefined);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

Deno.test("a sheet is ASCII, and holds all of the arguments", () => {
  const property = fc.property(fc.json({ stringUnit: "binary" }), (json) => {
    const sheet = writeArgumentsText(parseJson(json).value, "00");
    assert.ok(isSheet(sheet));
    assert.deepEqual(JSON.parse(sheet.replace(/blind: 00\n$/, "")), JSON.parse(json));
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
  assert.equal(
    writeArgumentsText(parseJson('{"b":[9007199254740993,{}],"a":1.0}').value, "00"),
    '{\n  "a": 1.0,\n  "b": [\n    9007199254740993,\n    {}\n  ]\n}\nblind: 00\n',
  );
});
