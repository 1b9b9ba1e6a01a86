import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { hmac, sha256 } from "../support/digests.ts";
import { IDENTITY, SALT, Scratch, script, SECRET } from "../support/scratch.ts";

const GENESIS = hmac(SECRET, "warlog-spec/v1.0/audit-chain/genesisacme");

async function firstEntry(scratch, env) {
  const proxy = scratch.wrap({ env });
  await proxy.call("denied", { user_id: "u" });
  const { stderr } = await proxy.close();
  return { ...scratch.entries()[0], stderr };
}

Deno.test("every required variable that is unset or empty is named at once", async () => {
  await using scratch = new Scratch();
  const names = Object.keys(IDENTITY);
  const env = Object.fromEntries(names.map((name, at) => [name, at % 2 ? "" : undefined]));
  const { status, stdout, stderr } = await scratch.wrap({ env }).close();
  assert.deepEqual([status, stdout, existsSync(scratch.log)], [1, "", false]);
  assert.deepEqual(stderr.match(/WARLOG_\w+/g), names);
});

Deno.test("the variables describe the actor, and an alert is the trigger", async () => {
  await using manual = new Scratch();
  await using alerted = new Scratch();
  const { row, stderr } = await firstEntry(manual);
  assert.equal(stderr, "");
  assert.deepEqual(row.triggerSignalRef, { kind: "manual", sourceId: "", contentHash: "" });
  assert.deepEqual([row.tenantId, row.connector], ["acme", { id: "mcp.test", version: "0.1.0" }]);
  assert.deepEqual(row.actor, {
    kind: "automation",
    id: "test.actor",
    agent: {
      model: "test-model",
      modelVersion: "1",
      systemPromptHash: "a".repeat(64),
      agentRunId: "run-1",
      toolsManifestHash: null,
      reasoningArtifactRef: null,
      retrievalContextRef: null,
      compositionKind: null,
      subAgents: [],
    },
  });
  const other = await firstEntry(alerted, {
    WARLOG_ALERT_ID: "alert-7",
    WARLOG_ALERT_PAYLOAD: btoa('{"a":"???"}'),
    WARLOG_AGENT_TOOLS_MANIFEST_HASH: "B".repeat(64),
  });
  const trigger = { kind: "alert", sourceId: "alert-7", contentHash: sha256('{"a":"???"}') };
  assert.deepEqual(other.row.triggerSignalRef, trigger);
  assert.equal(other.row.actor.agent.toolsManifestHash, "b".repeat(64));
});

Deno.test("without WARLOG_AUDIT_LOG the log is in the working folder", async () => {
  await using scratch = new Scratch();
  await firstEntry(scratch, { WARLOG_AUDIT_LOG: undefined });
  assert.equal(JSON.parse(scratch.read("warlog-mcp-audit.jsonl")).prevHash, GENESIS);
});

Deno.test("a secret may come from a file, as any editor saves it, or from a command", async () => {
  const file = (text) => (scratch) => ({ WARLOG_HMAC_SECRET_FILE: scratch.write("secret", text) });
  const command = (scratch) => ({
    WARLOG_HMAC_SECRET_COMMAND: JSON.stringify(script(scratch.write("kms.js", `console.log("${SECRET}")`))),
  });
  await Promise.all([file(SECRET), file(`${SECRET}\n`), file(`\ufeff${SECRET}\r\n`), command].map(async (source) => {
    await using scratch = new Scratch();
    const salt = { WARLOG_PII_SALT: undefined, WARLOG_PII_SALT_FILE: scratch.write("salt", `${SALT}\n`) };
    const { prevHash, row } = await firstEntry(scratch, { WARLOG_HMAC_SECRET: undefined, ...source(scratch), ...salt });
    assert.deepEqual([prevHash, row.subject.selectorValue], [GENESIS, sha256(`${SALT}u`)]);
  }));
});

Deno.test("a short secret gets a warning that does not show it", async () => {
  await using scratch = new Scratch();
  const { stderr, prevHash } = await firstEntry(scratch, { WARLOG_HMAC_SECRET: "hünter2" });
  assert.equal(prevHash, hmac("hünter2", "warlog-spec/v1.0/audit-chain/genesisacme"));
  assert.match(stderr, /WARLOG_HMAC_SECRET is under 32 bytes/);
  assert.doesNotMatch(stderr, /nter2/);
});

Deno.test("a variable at fault stops the start with its cause", async () => {
  await using scratch = new Scratch();
  const instead = (suffix, value) => ({ WARLOG_HMAC_SECRET: undefined, [`WARLOG_HMAC_SECRET_${suffix}`]: value });
  const failing = script(scratch.write("kms.js", `console.log("${SECRET}"); process.exit(4)`));
  const cases = [
    [{ WARLOG_AGENT_SYSTEM_PROMPT_HASH: "abc" }, /PROMPT_HASH must be 64 hex digits/],
    [{ WARLOG_AGENT_TOOLS_MANIFEST_HASH: "g".repeat(64) }, /MANIFEST_HASH must be 64 hex digits/],
    [{ WARLOG_ALERT_ID: "a", WARLOG_ALERT_PAYLOAD: "{not base64}" }, /PAYLOAD is not base64/],
    [{ WARLOG_HMAC_SECRET: "${SECRET}" }, /placeholder/],
    [{ WARLOG_HMAC_SECRET_FILE: "secret" }, /set only one/],
    [instead("FILE", "absent"), /Cannot read absent: no such file/],
    [instead("FILE", scratch.write("empty", "\n")), /the secret in it is empty/],
    [instead("FILE", scratch.write("utf16", Uint8Array.of(0xff, 0xfe, 0x61, 0))), /not UTF-8/],
    [instead("COMMAND", "pass show warlog"), /must be a JSON array/],
    [instead("COMMAND", '["no-such-kms"]'), /"no-such-kms" was not found/],
    [instead("COMMAND", JSON.stringify(failing)), /exited with 4/],
  ];
  for (const [env, cause] of cases) {
    const { status, stdout, stderr } = await scratch.wrap({ env }).close();
    assert.match(stderr, cause);
    assert.deepEqual([status, stdout, stderr.includes(SECRET)], [1, "", false]);
  }
});
