import assert from "node:assert/strict";
import { proxyFor } from "./http_proxy.ts";

const via = (url, env) => proxyFor(new URL(url), (name) => env[name])?.host;

Deno.test("a proxy is chosen by scheme, and never for loopback", () => {
  const env = { HTTP_PROXY: "plain:1", https_proxy: "http://lower:2", HTTPS_PROXY: "http://upper:3" };
  assert.deepEqual([via("http://a.test", env), via("https://a.test", env)], ["plain:1", "lower:2"]);
  for (const host of ["localhost", "127.0.0.1", "127.1", "[::1]"]) assert.equal(via(`http://${host}`, env), undefined);
  assert.equal(via("http://127.0.0.1.a.test", env), "plain:1");
  assert.throws(() => via("https://a.test", { HTTPS_PROXY: "socks5://p:1" }), /Cannot use HTTPS_PROXY/);
});

Deno.test("NO_PROXY takes names, ports, addresses and ranges", () => {
  const exempt = (host, NO_PROXY) => via(`https://${host}`, { HTTPS_PROXY: "p:1", NO_PROXY }) === undefined;
  for (const list of ["*", "a.test", ".a.test", "*.A.test", "x, mcp.a.test:443"]) {
    assert.ok(exempt("mcp.a.test", list), list);
  }
  for (const list of ["", ",", "p.a.test", "a.test:80", "10.0.0.0/0"]) assert.ok(!exempt("mcp.a.test", list), list);
  assert.deepEqual(["192.0.2.0/25", "192.0.2.128/25", "192.0.2.7"].map((list) => exempt("192.0.2.7", list)), [
    true,
    false,
    true,
  ]);
  assert.ok(exempt("[2001:db8::1]", "2001:db8::1"));
});
