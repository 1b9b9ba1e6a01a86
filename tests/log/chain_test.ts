import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { verifyLog } from "../../src/mod.ts";
import { sha256 } from "../support/digests.ts";
import { cut, holds, pieceSizes } from "../support/properties.ts";
import { BINARY, MAPPING, MOCK_SERVER, ROOT, Scratch } from "../support/scratch.ts";
import { sharedData, testWithData } from "../support/shared_data.ts";

/** A home as version 0.1.0 made it, with a log of each kind of row. Its keys are for tests alone. */
const FIXTURE = join(ROOT, "tests", "fixtures", "home-0.1.0");
const SECRET_FILE = join(FIXTURE, "keys", "hmac-secret");
const secret = readFileSync(SECRET_FILE, "utf8").trim();
const LOG = readFileSync(join(FIXTURE, "audit.jsonl"), "utf8");
const LINES = LOG.match(/[^\n]*\n/g);
const signatureOf = (text) => JSON.parse(text).signature;
const HEAD = signatureOf(LINES.at(-1));

const SAMPLE_KEYS = { WARLOG_HMAC_SECRET: "vector-secret-0123456789abcdef0123456789", WARLOG_PII_SALT: "vector-salt" };

async function verify(scratch, content, ...flags) {
  const args = ["verify", scratch.write("copy.jsonl", content), "--secret-file", SECRET_FILE, ...flags];
  const { status, stdout } = await scratch.run(args);
  return { status, stdout, ...flags.includes("--json") && JSON.parse(stdout) };
}

Deno.test("a home of version 0.1.0 verifies, and its chain goes on", async () => {
  await using scratch = new Scratch();
  cpSync(FIXTURE, scratch.path(".warlog"), { recursive: true });
  const proxy = scratch.spawn([BINARY, "wrap", "--home", ".warlog", "--name", "idp", "--", ...MOCK_SERVER]);
  const { error } = await proxy.call("pending", { user_id: "zoë@example.com" });
  await proxy.close();
  const earlier = LINES.map((text) => JSON.parse(text).row).find(({ outcome }) => outcome === "pending_approval");
  assert.equal(error.data.requestId, earlier.idempotencyKey);
  const { ok, rows, headRow } = JSON.parse((await scratch.run(["verify", "--json", "--head", HEAD])).stdout);
  assert.deepEqual([ok, rows, headRow], [true, LINES.length + 1, LINES.length]);
});

Deno.test("verify names the line and the cause of each kind of damage", async () => {
  await using scratch = new Scratch();
  const edited = (edit) => {
    const entry = JSON.parse(LINES[2]);
    edit(entry);
    return LINES.with(2, `${JSON.stringify(entry)}\n`);
  };
  const cases = [
    [[], "empty", null],
    [["\n \n"], "empty", null],
    [edited((entry) => entry.row.outcome = "denied"), "row_mismatch", 3],
    [edited((entry) => (entry.row.outcome = "denied", delete entry.canonicalBytes)), "bad_signature", 3],
    [edited((entry) => entry.evidence.tool = "other"), "evidence_mismatch", 3],
    [edited((entry) => delete entry.evidence), "evidence_mismatch", 3],
    [edited((entry) => entry.note = "unsigned"), "malformed", 3],
    [edited((entry) => entry.canonicalizationFormat = "v2"), "malformed", 3],
    [LINES.with(2, LINES[2].replace("{", '{"row":{"outcome":"denied"},')), "malformed", 3],
    [LINES.with(2, `${LINES[2].slice(0, 500)}\n`), "malformed", 3],
    [LINES.toSpliced(2, 1), "broken_link", 3],
    [LINES.toSpliced(2, 0, LINES[1]), "broken_link", 3],
    [LINES.toSpliced(2, 2, LINES[3], LINES[2]), "broken_link", 3],
    [LINES.slice(1), "missing_start", 1],
  ];
  for (const [lines, code, line] of cases) {
    const report = await verify(scratch, lines.join(""), "--json");
    assert.deepEqual([report.status, report.ok, report.code, report.line], [1, false, code, line]);
  }
  const wrong = await scratch.run(["verify", scratch.write("copy.jsonl", LOG)], {
    env: { WARLOG_HMAC_SECRET: "other" },
  });
  assert.deepEqual([wrong.status, /line 1: wrong secret/.test(wrong.stdout)], [1, true]);
});

Deno.test("only a head rules out the loss of final rows", async () => {
  await using scratch = new Scratch();
  const shortened = LINES.slice(0, -1).join("");
  const plain = await verify(scratch, shortened);
  assert.equal(plain.status, 0);
  assert.match(plain.stdout, /loss of final rows cannot be ruled out/);
  assert.ok(plain.stdout.includes(signatureOf(LINES.at(-2))));
  assert.equal((await verify(scratch, shortened, "--json", "--head", HEAD)).code, "head_missing");
  assert.doesNotMatch((await verify(scratch, LOG, "--head", HEAD)).stdout, /cannot be ruled out/);
});

Deno.test("a log verifies after an editor or a transfer has changed only its form", async () => {
  await using scratch = new Scratch();
  const escaped = LOG.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  for (const text of [`\ufeff${LOG.replaceAll("\n", "\r\n")}`, LOG.replaceAll("\n", "\n\n"), LOG.trimEnd(), escaped]) {
    assert.equal((await verify(scratch, text, "--json")).head, HEAD);
  }
  const torn = await verify(scratch, LOG + LINES[0].slice(0, 900), "--json");
  assert.deepEqual([torn.head, torn.tornLine], [HEAD, LINES.length + 1]);
});

Deno.test("one log that fails among several fails the run", async () => {
  await using scratch = new Scratch();
  const args = ["verify", "absent.jsonl", scratch.write("good.jsonl", LOG), "--secret-file", SECRET_FILE];
  const { status, stdout } = await scratch.run(args);
  assert.deepEqual([status, stdout.match(/^(OK|FAILED)/gm)], [1, ["FAILED", "OK"]]);
});

const hasScript = Deno.build.os === "linux" && !spawnSync("script", ["--version"]).error;

Deno.test({ name: "verify draws a progress bar on a terminal, and nowhere else", ignore: !hasScript }, async () => {
  await using scratch = new Scratch();
  const env = { PROXY: BINARY, WARLOG_HMAC_SECRET: secret, WARLOG_AUDIT_LOG: scratch.write("copy.jsonl", LOG) };
  const terminal = await scratch.spawn(["script", "-qec", '"$PROXY" verify', "/dev/null"], { env }).exited;
  assert.match(terminal.stdout, /\[#+-*\] \d+%.*rows verified/s);
  assert.equal((await scratch.run(["verify"], { env })).stderr, "");
});

Deno.test("a log gives the same head under any chunking", () =>
  holds(20, pieceSizes, async (sizes) => {
    const verdict = await verifyLog(ReadableStream.from(cut(new TextEncoder().encode(LOG), sizes)), { secret });
    assert.equal(verdict.head, HEAD);
  }));

Deno.test("any changed, added or removed byte that changes what a log says fails", () => {
  const lines = LINES.slice(0, 3), head = signatureOf(lines[2]);
  const bytes = [...new TextEncoder().encode(lines.join(""))];
  const meaning = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean).map((line) => JSON.parse(line));
  const places = fc.noBias(fc.nat(bytes.length - 1));
  return holds(1500, places, fc.nat(1), fc.array(fc.nat(255), { maxLength: 1 }), async (at, removed, added) => {
    const damaged = Uint8Array.from(bytes.toSpliced(at, removed, ...added));
    const { ok } = await verifyLog(ReadableStream.from([damaged]), { secret, head });
    if (ok) assert.deepEqual(meaning(new TextDecoder().decode(damaged)), meaning(lines.join("")));
  });
});

testWithData("the chains that Warlog's own code signed verify, and fail once edited", async () => {
  await using scratch = new Scratch();
  for (const name of ["chain-typescript", "chain-python", "chain-signed-rows"]) {
    const text = readFileSync(sharedData("warlog", `${name}.jsonl`), "utf8");
    scratch.write("audit.jsonl", text);
    const report = async () =>
      JSON.parse((await scratch.run(["verify", "--json", scratch.log], { env: SAMPLE_KEYS })).stdout);
    const { ok, rows, extensions } = await report();
    assert.deepEqual([ok, rows, extensions], [true, 6, false], name);
    scratch.write("audit.jsonl", text.replace("pending_approval", "success"));
    assert.equal((await report()).ok, false, name);
  }
});

testWithData("a chain that Warlog's proxy began goes on, with the same pseudonyms", async () => {
  await using scratch = new Scratch();
  scratch.write("audit.jsonl", readFileSync(sharedData("warlog", "chain-typescript.jsonl")));
  const [{ row: theirs }] = scratch.entries();
  const proxy = scratch.wrap({ mapping: MAPPING.replace("acme", theirs.tenantId), env: SAMPLE_KEYS });
  await proxy.call("personal", { user_id: "zoë@example.com" });
  await proxy.close();
  const { row: ours } = scratch.entries()[6];
  assert.deepEqual({ ...ours.subject, selectorKeyId: theirs.subject.selectorKeyId }, theirs.subject);
  assert.equal(ours.subject.selectorValue, sha256("vector-saltzoë@example.com"));
  assert.match((await scratch.run(["verify", scratch.log], { env: SAMPLE_KEYS })).stdout, /8 rows verified/);
});
