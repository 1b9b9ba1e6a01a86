import assert from "node:assert/strict";
import * as fc from "fast-check";
import { awkwardText, holds } from "../../tests/support/properties.ts";
import { nodeHashing } from "../os/hashing.ts";
import { webHashing } from "./hashing.ts";

const keys = fc.uint8Array({ minLength: 1, maxLength: 200, size: "max" });
const views = fc.uint8Array({ maxLength: 300, size: "max" }).map((bytes) => bytes.subarray(3));

Deno.test("both hashing ports give the same digests", () =>
  holds(200, keys, fc.oneof(awkwardText, views), async (key, data) => {
    assert.equal(await webHashing.sha256(data), nodeHashing.sha256(data));
    assert.equal(await webHashing.hmac(key)(data), nodeHashing.hmac(key)(data));
  }));

Deno.test("both hashing ports are done with the bytes when they return", async () => {
  for (const hashing of [webHashing, nodeHashing]) {
    for (const digest of [hashing.sha256, hashing.hmac(Uint8Array.of(1))]) {
      const bytes = Uint8Array.of(0x61);
      const early = digest(bytes);
      bytes.fill(0);
      assert.equal(await early, await digest("a"));
    }
  }
});
