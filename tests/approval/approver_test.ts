// The person's side: finding the store, and signing with the kinds of key that people have.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { pending, team } from "../support/approvers.ts";
import { BINARY, Scratch } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const ARGS = { user_id: "zoe@example.com" };
const ignore = Deno.build.os !== "linux";

Deno.test("a log that is not there is not taken for one with no requests", async () => {
  await using scratch = new Scratch();
  for (const [log, cause] of [["typo.jsonl", "no such file"], [scratch.folder, "it is a folder"]]) {
    const { status, stdout, stderr } = await scratch.run(["approvals", "list", "--json", "--log", log]);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, new RegExp(`Cannot find the requests of the log .*: ${cause}`));
  }
  const { wrap, list } = team(scratch);
  await wrap().request("ping");
  assert.deepEqual(await list(), []);
});

Deno.test(
  { name: "a passphrase is typed on the terminal, and Ctrl-C there leaves nothing behind", ignore },
  async () => {
    await using scratch = new Scratch();
    const { wrap, list, lead } = team(scratch);
    const id = await pending(wrap(), ARGS);
    execFileSync("ssh-keygen", ["-q", "-p", "-P", "", "-N", "open sesame", "-f", lead.file]);
    for (const [typed, approvedBy] of [["\x03", []], ["open sesame\n", [lead.id]]]) {
      const command = `exec '${BINARY}' approvals approve ${id} --key lead --log audit.jsonl`;
      const terminal = scratch.spawn(["script", "-qec", command, "/dev/null"], { env: { TMPDIR: scratch.folder } });
      await eventually("the prompt", () => /Type approve/.test(terminal.stdout));
      terminal.write("approve\n");
      await eventually("the passphrase prompt", () => /passphrase/.test(terminal.stdout));
      terminal.write(typed);
      assert.equal((await terminal.exited).status === 0, approvedBy.length > 0, terminal.stdout);
      assert.deepEqual((await list())[0].approvedBy, approvedBy);
      assert.deepEqual(readdirSync(scratch.folder).filter((name) => name.startsWith("warlog-sign-")), []);
    }
  },
);

Deno.test({ name: "a key that is only in an agent signs by its .pub file", ignore }, async () => {
  await using scratch = new Scratch();
  const env = { SSH_AUTH_SOCK: scratch.path("agent") };
  const { wrap, decide, lead } = team(scratch, { env });
  const agent = scratch.spawn(["ssh-agent", "-D", "-a", env.SSH_AUTH_SOCK]);
  await eventually("the agent", () => agent.stdout);
  execFileSync("ssh-add", ["-q", lead.file], { env: scratch.env(env) });
  rmSync(lead.file);
  const proxy = wrap();
  await decide("approve", await pending(proxy, ARGS), { file: `${lead.file}.pub` });
  assert.ok((await proxy.call("disable", ARGS)).result);
});
