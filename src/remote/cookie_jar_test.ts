import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CookieJar } from "./cookie_jar.ts";

const URL_ = new URL("https://example.com/api/mcp");
function header(setCookies, configured, now = 0) {
  const jar = new CookieJar();
  for (const each of setCookies) jar.store(each, 0);
  return jar.header(URL_, configured, now);
}

Deno.test("a cookie goes back until it is replaced, removed or out of date", () => {
  assert.equal(header(["a=1; HttpOnly", " b = x=y== ;Secure", "a=2"]), "b=x=y==; a=2");
  assert.equal(header(["a=1", "b=1", "a=; Max-Age=0", "b=; expires=Thu, 01 Jan 1970 00:00:00 GMT"]), undefined);
  const brief = ["a=1; Max-Age=2; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "b=1; Expires=never"];
  assert.deepEqual([header(brief, undefined, 1999), header(brief, undefined, 2000)], ["a=1; b=1", "b=1"]);
});

Deno.test("a path covers whole segments, and a configured cookie wins", () => {
  assert.equal(header(["a=1; Path=/api", "b=1; Path=/ap", "c=1; path=/api/mcp", "d=1; Path=/x/"]), "a=1; c=1");
  assert.equal(header(["a=1", "key=theirs"], "x=0; key=ours"), "x=0; key=ours; a=1");
});

Deno.test("whatever a server sets, the header is printable and small", () => {
  const value = fc.oneof(fc.string({ unit: "binary" }), fc.nat(5000).map((length) => "x".repeat(length)));
  const setCookie = fc.tuple(fc.string({ maxLength: 3 }), value).map((pair) => pair.join("="));
  fc.assert(
    fc.property(fc.array(setCookie, { maxLength: 30, size: "max" }), (setCookies) => {
      assert.match(header([...setCookies, "last=1"]), /^[ -~]{0,6138}last=1$/);
    }),
    { seed: 1 },
  );
});
