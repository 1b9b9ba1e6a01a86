import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, Scratch } from "../support/scratch.ts";
import { signedLog } from "../support/signed_log.ts";

const GOPATH = "/usr/share/gocode";
const ignore = !existsSync(`${GOPATH}/src/golang.org/x/mod/sumdb`) || !existsSync("/usr/bin/go");
if (ignore) console.warn("Skipped: checking with Go needs Debian's golang-go and golang-golang-x-mod-dev");

Deno.test({ name: "Go's sumdb/note and sumdb/tlog accept our keys, checkpoints and proofs", ignore }, async () => {
  await using tools = new Scratch();
  const checker = tools.path("checker");
  const build = ["/usr/bin/go", "build", "-o", checker, join(ROOT, "tests", "support", "check_with_sumdb.go")];
  const built = await tools.spawn(build, { env: { GOPATH, GO111MODULE: "off", CGO_ENABLED: "0" } }).close();
  assert.equal(built.status, 0, built.stderr);
  const go = (...args) => tools.spawn([checker, ...args]).close();
  const [signer, verifier] = (await go("key")).stdout.trim().split(" ");

  for (const goKey of [false, true]) {
    await using scratch = new Scratch();
    const log = signedLog(scratch);
    if (goKey) scratch.write("key.pem", `${signer}\n`);
    const key = await log.key();
    assert.equal(key === verifier, goKey);
    await log.session(6);
    const proxy = log.wrap();
    await proxy.call("allowed", { host: "büro-日本-🚀\u2028" });
    await proxy.close();
    for (const at of [0, 5, 13]) {
      const proof = await log.must("prove", scratch.entries()[at].row.auditId, "--output", "-");
      const { stdout, stderr } = await go(key, scratch.log, scratch.write("proof", proof));
      assert.equal(stdout, "14 2\n", stderr);
      assert.equal((await go(key, scratch.log, scratch.write("proof", proof.replace("acme", "acne")))).status, 1);
    }
  }
});
