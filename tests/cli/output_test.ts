import assert from "node:assert/strict";
import { line } from "../support/messages.ts";
import { BINARY, MAPPING, Scratch, unixTest } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

/** Runs the binary as `"$@"` in a shell's pipeline. */
const pipeline = (scratch, text, args) =>
  scratch.spawn(["sh", "-c", text, "sh", BINARY, ...args], { env: scratch.identity() });

const wrap = (scratch, server) => ["wrap", "--mapping", scratch.write("m.yml", MAPPING), "--", "sh", "-c", server];

unixTest("a command's output reaches a reader that starts late, whole", async () => {
  await using scratch = new Scratch();
  const logs = Array.from({ length: 3000 }, (_, at) => `absent-${at}.jsonl`);
  const shell = pipeline(scratch, '"$@" | { sleep 0.5; cat; }', ["verify", ...logs]);
  await shell.close();
  assert.equal(shell.lines.length, logs.length);
});

unixTest("a reader that leaves early is no failure", async () => {
  await using scratch = new Scratch();
  const logs = Array.from({ length: 3000 }, (_, at) => `absent-${at}.jsonl`);
  const shell = pipeline(scratch, '"$@" | head -n 1', ["verify", ...logs]);
  assert.deepEqual([(await shell.close()).stderr, shell.lines.length], ["", 1]);
});

unixTest("after a warning of ours, the server's stderr still waits for a slow reader", async () => {
  await using scratch = new Scratch();
  const server = "read _; yes | head -n 200000 >&2";
  const shell = pipeline(scratch, '"$@" 2>&1 >/dev/null | { sleep 0.5; cat; }', wrap(scratch, server));
  shell.write(`null\n${line({ method: "notifications/x" })}`);
  const { stdout } = await shell.close();
  assert.equal(stdout.match(/^y$/gm).length, 200_000);
  assert.match(stdout, /a line from the client was not forwarded/);
});

unixTest("a stderr that nobody reads stops neither the traffic nor the exit", async () => {
  await using scratch = new Scratch();
  const text = '{ "$@" 2>&1 >&3; echo $? >status; } | until [ -s status ]; do sleep 0.05; done';
  const shell = pipeline(scratch, `exec 3>&1; ${text}`, wrap(scratch, "exec cat"));
  shell.write("null\n".repeat(3000));
  await eventually("all the errors", () => shell.lines.length === 3000);
  await shell.close();
  assert.equal(scratch.read("status"), "0\n");
});
