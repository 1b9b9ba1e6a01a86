import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { parseJson } from "../std/parse_json.ts";
import { findMirrors, headerValue, mirroredHeaders } from "./mirrored_headers.ts";

const marked = (name, type = "string") => ({ type, "x-mcp-header": name });

Deno.test("any text becomes a safe header value from which it can be read back", () => {
  const texts = fc.oneof(fc.string(), fc.string({ unit: "binary" }), fc.string().map((text) => `=?base64?${text}?=`));
  fc.assert(
    fc.property(texts, (text) => {
      const value = headerValue(text);
      assert.match(value, /^(?:[!-~](?:[ -~]*[!-~])?)?$/);
      const encoded = /^=\?base64\?(.*)\?=$/.exec(value);
      assert.equal(encoded ? Buffer.from(encoded[1], "base64").toString() : value, text);
    }),
    { seed: 1 },
  );
});

Deno.test("marked arguments are mirrored at any depth, unless null or absent", () => {
  const inner = { properties: { n: marked("N", "integer"), big: marked("Big", "integer") } };
  const mirrors = findMirrors({
    default: marked("Data"),
    properties: {
      inner,
      on: marked("On", "boolean"),
      none: marked("None", ["string", "null"]),
      constructor: marked("C"),
      "x-mcp-header": {},
    },
  });
  const params = parseJson(
    '{"name":"t","arguments":{"inner":{"n":4.0e1,"big":9007199254740993},"on":false,"none":null}}',
  );
  assert.deepEqual(mirroredHeaders("tools/call", params.value, mirrors), {
    "mcp-method": "tools/call",
    "mcp-name": "t",
    "mcp-param-n": "40",
    "mcp-param-big": "9007199254740993",
    "mcp-param-on": "false",
  });
});

Deno.test("a mark that breaks a rule is named", () => {
  const cases = [
    [{ a: marked("") }, /not a header name/],
    [{ a: marked("A B") }, /not a header name/],
    [{ a: marked("A"), b: marked("a") }, /used twice/],
    [{ a: marked("A", "number") }, /not on a string/],
    [{ a: { items: marked("A") } }, /"properties" alone/],
    [{ a: { anyOf: [{ properties: { b: marked("A") } }] } }, /"properties" alone/],
    [{ a: { $defs: { enum: marked("A") } } }, /"properties" alone/],
  ];
  for (const [properties, fault] of cases) assert.match(findMirrors({ properties }), fault);
});
