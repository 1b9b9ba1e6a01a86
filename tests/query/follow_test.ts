import assert from "node:assert/strict";
import { appendFileSync, truncateSync } from "node:fs";
import { numbered, SampleLog } from "../support/sample_log.ts";
import { BINARY, Scratch } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const parse = (text) => text.split("\n").slice(0, -1).map((line) => JSON.parse(line));

Deno.test("--follow waits for the log, shows a slow call twice, and stops when the log is cut", async () => {
  await using scratch = new Scratch();
  const follower = scratch.spawn([BINARY, "log", "--follow", "--format", "jsonl", "--server", "edr"], {
    env: scratch.identity(),
  });
  await eventually("the wait", () => follower.stderr.includes("waiting for"));
  const sample = new SampleLog();
  sample.ran({ subject: "quick" });
  sample.ran({ server: "other" });
  const slow = sample.call({ subject: "slow" }).intent();
  await sample.appendTo(scratch.log);
  await follower.next(({ outcome }) => outcome === "unknown");
  slow.result("failure");
  const bytes = await sample.bytes();
  appendFileSync(scratch.log, bytes.subarray(0, 100));
  appendFileSync(scratch.log, bytes.subarray(100));
  await follower.next(({ outcome }) => outcome === "failure");
  truncateSync(scratch.log, 0);
  const { status, stdout, stderr } = await follower.exited;
  assert.deepEqual(parse(stdout).map((call) => [call.subject, call.outcome, call.auditIds.length, call.verified]), [
    ["quick", "success", 2, true],
    ["slow", "unknown", 1, true],
    ["slow", "failure", 2, true],
  ]);
  assert.equal(status, 1);
  assert.match(stderr, /it was cut or removed/);
});

Deno.test("--follow goes on from the last calls, and tells at once of a row that does not follow them", async () => {
  await using scratch = new Scratch();
  const sample = await numbered(scratch, 60);
  const asked = sample.call({ subject: "asked" }).approval("pending_approval");
  await sample.appendTo(scratch.log);
  const follower = scratch.spawn([BINARY, "log", "--follow", "--format", "jsonl", "--outcome", "approved"], {
    env: scratch.identity(),
  });
  const all = scratch.spawn([BINARY, "log", "--follow", "--format", "jsonl"], { env: scratch.identity() });
  await all.next(({ outcome }) => outcome === "pending");
  asked.decided("success", "lead@example.com");
  await sample.appendTo(scratch.log);
  assert.equal((await all.next(({ outcome }) => outcome === "approved")).auditIds.length, 2);
  assert.equal((await follower.next()).executionId, asked.id);
  assert.deepEqual([all.lines.length, all.stderr], [51, ""]);
  sample.ran();
  await sample.bytes();
  sample.ran();
  await sample.appendTo(scratch.log);
  await eventually("the alarm", () => /FAILED .*does not follow the row before it/.test(all.stderr));
});

Deno.test("a reader that goes away ends log quietly", async () => {
  await using scratch = new Scratch();
  await numbered(scratch, 2000);
  const session = scratch.spawn([BINARY, "log", "--limit", "all", "--format", "jsonl", "--follow"], {
    env: scratch.identity(),
  });
  session.child.stdout.once("data", () => session.child.stdout.destroy());
  const { status, stderr } = await session.exited;
  assert.deepEqual([status, stderr], [0, ""]);
});
