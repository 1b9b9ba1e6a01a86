import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { DIST } from "../../scripts/bun.ts";
import { writeArchive } from "../../scripts/release/archive.ts";
import { checkArchive } from "../../scripts/release/check/archive.ts";
import { readBuild } from "../../scripts/release/compile.ts";
import { installCommand } from "../../scripts/release/install_command.ts";
import { notices } from "../../scripts/release/notices.ts";
import { tarball, zip } from "../../scripts/release/pack.ts";
import { run } from "../../scripts/release/run.ts";
import { sbom } from "../../scripts/release/sbom.ts";
import { writeSums } from "../../scripts/release/sums.ts";
import { hostTarget, TARGETS } from "../../scripts/release/targets.ts";
import { testWithProgram } from "../support/programs.ts";
import { HEADER, ROOT, Scratch, WINDOWS } from "../support/scratch.ts";

const NAME = "warlog-mcp-proxy";

Deno.test("this machine's archive audits a real call with no PATH or network, and installs whole", async () => {
  await using scratch = new Scratch();
  const name = writeArchive(hostTarget(), DIST, scratch.folder);
  writeSums(scratch.folder, [name]);
  if (readBuild(DIST).mode === "aot") assert.ok(Deno.statSync(scratch.path(name)).size <= 28e6, "it is over 28 MB");
  await checkArchive(scratch.folder);

  run(installCommand(scratch.folder, scratch.path("to")));
  const shared = scratch.path(WINDOWS ? "to" : `to/share/${NAME}`);
  assert.equal(readFileSync(join(shared, "LICENSE"), "utf8"), readFileSync(join(ROOT, "LICENSE"), "utf8"));
  assert.match(readFileSync(join(shared, "THIRD-PARTY-NOTICES.txt"), "utf8"), /the embedded runtime/);
  assert.ok(readdirSync(join(shared, "docs")).includes("install.md"));
  assert.equal(readdirSync(join(shared, "completions")).length, 4);
  const binary = scratch.path(WINDOWS ? `to/${NAME}.exe` : `to/bin/${NAME}`);
  const check = scratch.spawn([binary, "check", "--mapping", join(shared, "examples", "mappings", "filesystem.yml")]);
  assert.match((await check.close()).stdout, /is valid/);
});

Deno.test("the notices and the SBOM name what is bundled, and nothing that only the tests use", async () => {
  const { packages } = readBuild(DIST);
  const text = notices(packages, { runtime: true });
  const bill = JSON.parse(await sbom([...packages, ...packages], TARGETS));
  const names = bill.components.map(({ name }) => name);
  // path-key comes in through cross-spawn alone.
  for (const name of ["yaml", "valibot", "path-key"]) {
    assert.ok(names.includes(name) && text.includes(`\n${name} `), `${name} is missing`);
  }
  for (const name of ["fast-check", "ajv", "@modelcontextprotocol/sdk"]) assert.ok(!names.includes(name), name);
  assert.ok(text.includes(readFileSync(join(ROOT, "node_modules", "yaml", "LICENSE"), "utf8").trim()));
  assert.match(text, /GNU LESSER GENERAL PUBLIC LICENSE/);
  assert.doesNotMatch(notices(packages, { runtime: false }), /LGPL/);

  const refs = bill.components.map((component) => component["bom-ref"]);
  assert.equal(new Set(refs).size, refs.length);
  for (const { dependsOn } of bill.dependencies) for (const ref of dependsOn) assert.ok(refs.includes(ref), ref);
  for (const { hashes } of bill.components) assert.match(hashes[0].content, /^[0-9a-f]{128}$/);
  assert.match(bill.components.at(-1).components.find(({ name }) => name === "SQLite").version, /^3\./);
});

Deno.test("a package with no licence file gets the standard text, or stops the release", () => {
  const bare = { name: "bare", version: "1", texts: [], copyrights: ["Copyright 2020 Bare"], dependencies: [] };
  const text = notices([{ ...bare, license: "(Apache-2.0 AND BSD-3-Clause)" }], { runtime: false });
  assert.match(text, /Copyright 2020 Bare[^]*Apache License[^]*Neither the name/);
  assert.throws(() => notices([{ ...bare, license: "AGPL-3.0-only" }], { runtime: false }), /AGPL-3\.0-only\.txt/);
});

const SIZED = [0, 1, 511, 512, 513].map((size) => ({
  path: `é/${size}`,
  content: "x".repeat(size),
  executable: size === 1,
}));

testWithProgram("tar", "tar reads a tarball's content and modes, at each size around a block", async () => {
  await using scratch = new Scratch();
  run(["tar", "-xpzf", scratch.write("a.tar.gz", tarball("top", SIZED))], { cwd: scratch.folder });
  for (const { path, content, executable } of SIZED) {
    assert.equal(readFileSync(scratch.path("top", path), "utf8"), content);
    assert.equal(Deno.statSync(scratch.path("top", path)).mode & 0o777, executable ? 0o755 : 0o644);
  }
  assert.throws(() => tarball("top", [{ path: "é".repeat(50), content: "" }]), /too long/);
});

Deno.test("an archive does not depend on the order of its files", () => {
  assert.deepEqual(tarball("top", SIZED), tarball("top", SIZED.toReversed()));
  assert.deepEqual(zip(SIZED), zip(SIZED.toReversed()));
  assert.equal(unzipSync(zip(SIZED))["é/513"].length, 513);
});

Deno.test("the YAML library's debugging variables put nothing on stdout", async () => {
  await using scratch = new Scratch();
  const { stdout, status } = await scratch.wrap({ env: { LOG_STREAM: "stdout", LOG_TOKENS: "1" } }).close();
  assert.deepEqual({ stdout, status }, { stdout: "", status: 0 });
});

Deno.test("rules that use time zones and number formats work in any user's locale, though the build holds one", async () => {
  await using scratch = new Scratch();
  const when =
    `timestamp(args.at).getHours("Asia/Tokyo") == 9 && "%.1f".format([1.5]) == "1.5" && "%e".format([1.5]) != ""`;
  const mapping = `${HEADER}tool_mappings:
  timed: { action_id: host.isolate, subject_param: at, rules: [{ when: '${when}', then: deny, rationale: Too early. }] }`;
  const proxy = scratch.wrap({ mapping, env: { LANG: "th_TH.UTF-8", LC_ALL: "tr_TR.UTF-8", TZ: "Europe/Berlin" } });
  assert.match((await proxy.call("timed", { at: "2026-01-01T00:00:00Z" })).error.message, /Too early/);
  assert.ok((await proxy.call("timed", { at: "2026-01-01T01:00:00Z" })).result);
});
