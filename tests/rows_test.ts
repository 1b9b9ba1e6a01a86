import assert from "node:assert/strict";
import { Scratch } from "./support/scratch.ts";

Deno.test("an allowed call gets an intent row, then a result row", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  const { result } = await proxy.call("allowed", { host: "h1" });
  assert.equal(result.content[0].text, '{"host":"h1"}');
  assert.equal((await proxy.close()).status, 0);
  assert.deepEqual(scratch.steps(), ["apply/success", "verify/success"]);
  assert.equal((await scratch.verify()).rows, 2);
});
