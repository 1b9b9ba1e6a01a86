import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import process from "node:process";
import { line, toolCall } from "../support/messages.ts";
import { Scratch, script, unixTest } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

/** A zombie has ended: only its parent has yet to notice. */
function hasEnded(pid) {
  try {
    process.kill(pid, 0);
  } catch {
    return true;
  }
  return /^\s*Z/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout ?? "");
}

/** A launcher whose child ignores both the end of its input and SIGTERM, and writes its process id to a file. */
async function stubborn(scratch, options) {
  const child = scratch.write("stubborn.sh", "trap '' TERM INT; echo $$ >>pid; exec sleep 90");
  const proxy = scratch.wrap({ server: ["sh", "-c", 'sh "$0"; :', child], ...options });
  return { proxy, pid: await eventually("the server to start", () => Number(scratch.read("pid"))) };
}

Deno.test("the end of input loses no reply in flight, nor a last line without LF", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ flags: ["--drain", "30d"] });
  proxy.write([1, 2, 3].map((id) => line(toolCall(id, "allowed", { delay: 300 }))).join("").trimEnd());
  assert.equal((await proxy.close()).status, 0);
  assert.deepEqual(proxy.lines.map((text) => JSON.parse(text)).filter(({ result }) => result).length, 3);
  assert.equal((await scratch.verify()).rows, 6);
});

Deno.test("a call that is never answered gets an error after the end of input", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ flags: ["--drain", "100ms"] });
  proxy.send({ id: 1, method: "subscriptions/listen", params: { arguments: { silent: true } } });
  proxy.send(toolCall(2, "allowed", { silent: true }));
  await proxy.request("ping", {}, 3);
  await proxy.close();
  assert.deepEqual(proxy.lines.map((text) => JSON.parse(text)).map(({ id, error }) => [id, error?.code]), [
    [3, undefined],
    [2, -32603],
  ]);
  assert.deepEqual(scratch.steps(), ["apply/success", "verify/failure"]);
});

Deno.test("when the server exits, open requests get errors and the proxy takes its status", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  proxy.send(toolCall(1, "allowed", { silent: true }));
  proxy.send({ id: 2, method: "server/discover", params: { arguments: { exit: 3 } } });
  assert.equal((await proxy.exited).status, 3);
  for (const id of [1, 2]) assert.equal((await proxy.reply(id)).error.code, -32603);
  assert.deepEqual(scratch.steps(), ["apply/success", "verify/failure"]);
});

unixTest("a killed server gives an error and 128 plus the signal", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ server: ["sh", "-c", "read _; kill -9 $$"] });
  assert.equal((await proxy.call("allowed")).error.code, -32603);
  assert.equal((await proxy.exited).status, 137);
});

unixTest("a grandchild that keeps the pipe open does not keep the proxy alive", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap({ server: ["sh", "-c", "sleep 90 & echo $! >pid; read _; exit 3"] });
  assert.equal((await proxy.call("allowed")).error.code, -32603);
  assert.equal((await proxy.exited).status, 3);
  await eventually("the grandchild to end", () => hasEnded(Number(scratch.read("pid"))));
});

unixTest("the last words of a server that exits at once are delivered", async () => {
  await using scratch = new Scratch();
  const words = line({ method: "notifications/bye" });
  const { status, stdout } = await scratch.wrap({ server: ["printf", "%s", words] }).exited;
  assert.deepEqual([status, stdout], [0, words]);
});

unixTest("a stubborn server ends with the proxy, however the proxy is stopped", async () => {
  const stops = {
    "the end of input": ({ child }) => child.stdin.end(),
    "SIGINT, then SIGTERM": ({ child }) => process.kill(child.pid, "SIGINT") && process.kill(child.pid, "SIGTERM"),
    "SIGKILL": ({ child }) => child.kill("SIGKILL"),
    "SIGKILL to its group": ({ child }) => process.kill(-child.pid, "SIGKILL"),
  };
  await Promise.all(
    Object.entries(stops).map(async ([name, stop]) => {
      await using scratch = new Scratch();
      const { proxy, pid } = await stubborn(scratch, { detached: true });
      stop(proxy);
      await eventually(`the server to end after ${name}`, () => hasEnded(pid));
      await proxy.exited;
    }),
  );
});

unixTest("a signal is passed on, and the open call gets its error and its row", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  proxy.send(toolCall(1, "allowed", { silent: true }));
  await proxy.request("ping");
  process.kill(proxy.child.pid, "SIGTERM");
  assert.equal((await proxy.exited).status, 143);
  assert.equal((await proxy.reply(1)).error.code, -32603);
  assert.deepEqual(scratch.steps(), ["apply/success", "verify/failure"]);
});

unixTest("a client that has stopped listening ends the proxy", async () => {
  await using scratch = new Scratch();
  const proxy = scratch.wrap();
  await proxy.request("ping");
  proxy.child.stdout.destroy();
  await eventually("the proxy to exit", () => {
    proxy.send({ id: crypto.randomUUID(), method: "ping" });
    return proxy.child.exitCode !== null;
  });
  assert.equal(proxy.child.exitCode, 0);
});

unixTest("a server that cannot start gives a shell's status and the cause", async () => {
  await using scratch = new Scratch();
  const orphan = scratch.write("orphan", "#!/no/such/interpreter\n");
  chmodSync(orphan, 0o755);
  const cases = [
    ["no-such-server", 127, /"no-such-server".*not found on PATH=\/usr\/bin:\/bin/],
    [orphan, 127, /or its interpreter, was not found/],
    [scratch.write("plain", ""), 126, /permission denied/],
  ];
  for (const [command, expected, cause] of cases) {
    const env = { PATH: "/usr/bin:/bin", HOME: undefined };
    const { status, stdout, stderr } = await scratch.wrap({ server: [command], env }).exited;
    assert.deepEqual([status, stdout], [expected, ""]);
    assert.match(stderr, cause);
  }
});

Deno.test("the server gets its arguments, folder and environment, but none of our variables", async () => {
  await using scratch = new Scratch();
  const server = scratch.write(
    "server.js",
    `Deno.writeTextFileSync("seen", JSON.stringify({ args: Deno.args, env: Deno.env.toObject() }));`,
  );
  const args = ["a b", "x&y", "%OS%", 'say "hi"', "C:\\dir\\", "", "--help", "--", "$HOME"];
  const env = { DEMO_TOKEN: "token", HTTPS_PROXY: "kept", WARLOG_OTHER: "hidden", warlog_lower: "hidden" };
  assert.equal((await scratch.wrap({ server: script(server, ...args), env }).exited).status, 0);
  const seen = JSON.parse(scratch.read("seen"));
  assert.deepEqual(seen.args, args);
  assert.deepEqual([seen.env.DEMO_TOKEN, seen.env.HTTPS_PROXY, seen.env.PYTHONUNBUFFERED], ["token", "kept", "1"]);
  assert.doesNotMatch(JSON.stringify(seen.env), /warlog_|test-secret|test-salt/i);
});

Deno.test("a .env or bunfig.toml in the working folder has no effect", async () => {
  await using scratch = new Scratch();
  scratch.write(".env", "WARLOG_ACTOR_ID=intruder\n");
  scratch.write("bunfig.toml", 'preload = ["./preload.js"]\n');
  scratch.write("preload.js", 'require("node:fs").writeFileSync("ran", "yes");\n');
  const { status, stderr } = await scratch.wrap({ env: { WARLOG_ACTOR_ID: undefined } }).close();
  assert.deepEqual([status, scratch.read("ran")], [1, ""]);
  assert.match(stderr, /WARLOG_ACTOR_ID/);
});

Deno.test("BUN_OPTIONS gets a warning", async () => {
  await using scratch = new Scratch();
  const { stderr } = await scratch.wrap({ env: { BUN_OPTIONS: "--smol" } }).close();
  assert.match(stderr, /BUN_OPTIONS is set/);
});

unixTest("an executable script with no #! line runs in sh, by its path or from PATH", async () => {
  await using scratch = new Scratch();
  const file = scratch.write("my bin/bare", 'printf "%s|" "$@" >&2; exit 7\n');
  chmodSync(file, 0o755);
  for (const command of [file, "bare"]) {
    const env = { PATH: `${scratch.path("my bin")}:/usr/bin:/bin` };
    const { status, stderr } = await scratch.wrap({ server: [command, "a b", "$HOME"], env }).exited;
    assert.equal(status, 7);
    assert.match(stderr, /a b\|\$HOME\|/);
  }
});
