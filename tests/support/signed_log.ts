import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { readdirSync } from "node:fs";

export const newKey = () => generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });

/** A scratch folder's log with a checkpoint key, from the operator's side and from an auditor's. */
export function signedLog(scratch) {
  const env = { WARLOG_CHECKPOINT_KEY_FILE: scratch.write("key.pem", newKey()) };
  const run = (...args) => scratch.run(args, { env: scratch.identity(env) });
  const must = async (...args) => {
    const { status, stdout, stderr } = await run(...args);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const wrap = (options = {}) => scratch.wrap({ ...options, env: { ...env, ...options.env } });
  let key, calls = 0;
  const log = {
    env,
    run,
    must,
    wrap,
    key: async () => key ??= (await must("checkpoint", "--print-key")).trim(),
    /** One proxy's whole life. Each call leaves two rows. */
    async session(count, options) {
      const proxy = wrap(options);
      const hosts = Array.from({ length: count }, () => `host-${calls++}`);
      for (const reply of await Promise.all(hosts.map((host) => proxy.call("allowed", { host })))) {
        assert.ok(reply.result, JSON.stringify(reply));
      }
      const end = await proxy.close();
      assert.equal(end.status, 0, end.stderr);
      return end;
    },
    /** With no secret and no variable. */
    async audit(path = scratch.log, ...flags) {
      const { status, stdout } = await scratch.run(["verify", path, "--json", "--key", await log.key(), ...flags]);
      const report = JSON.parse(stdout);
      assert.equal(status, report.ok ? 0 : 1);
      return report;
    },
    /** How many rows the checkpoint beside the log covers. */
    signed: () => Number(scratch.read("audit.jsonl.checkpoint").split("\n")[1] ?? 0),
    lines: () => scratch.read("audit.jsonl").split(/(?<=\n)/),
    segments: () => readdirSync(scratch.folder).filter((name) => /^audit\.jsonl\.\d+-\d+$/.test(name)).sort(),
  };
  return log;
}

/** A proxy that must not start. Gives what it said. */
export async function refusal(proxy) {
  const { status, stdout, stderr } = await proxy.close();
  assert.deepEqual([status, stdout], [1, ""], stderr);
  return stderr;
}

export const WITHOUT_KEY = { env: { WARLOG_CHECKPOINT_KEY_FILE: undefined } };
