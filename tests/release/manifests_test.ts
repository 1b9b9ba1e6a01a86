import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { parse } from "yaml";
import { siteAt } from "../../scripts/release/downloads.ts";
import { homebrew } from "../../scripts/release/homebrew.ts";
import { run } from "../../scripts/release/run.ts";
import { archiveName, TARGETS } from "../../scripts/release/targets.ts";
import { winget } from "../../scripts/release/winget.ts";
import { VERSION } from "../../src/version.ts";
import { testWithProgram } from "../support/programs.ts";
import { ROOT, Scratch } from "../support/scratch.ts";
import { sharedData, testWithData } from "../support/shared_data.ts";

const FORGE = "https://example.com/Acme/proxy/releases/download/v1";
const MIRROR = "https://files.of.a.long.named.department.example.com:8443/proxy";
const SUMS = new Map(TARGETS.map(archiveName).map((name) => [name, hash("sha256", name)]));

/** As much of Homebrew as shows which archive a machine would get. */
const BREW = `
OS, ARCH = ARGV[1].split("-")
module Hardware; module CPU; def self.arm?; ARCH == "arm64"; end; end; end
class Formula
  def self.on_macos; yield if OS == "darwin"; end
  def self.on_linux; yield if OS == "linux"; end
  %i[url sha256].each { |name| define_singleton_method(name) { |value| puts value } }
  %i[desc homepage version license test].each { |name| define_singleton_method(name) { |*| } }
end
load ARGV[0]
WarlogMcpProxy.instance_method(:install)
`;

testWithProgram("ruby", "the formula is Ruby, and gives each machine its own archive and sum", async () => {
  await using scratch = new Scratch();
  const formula = scratch.write("formula.rb", homebrew(siteAt(`${FORGE}/`), SUMS)["Formula/warlog-mcp-proxy.rb"]);
  assert.equal(run(["ruby", "-c", formula]), "Syntax OK\n");
  for (const target of ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"]) {
    const name = `warlog-mcp-proxy-${VERSION}-${target}.tar.gz`;
    assert.equal(run(["ruby", "-e", BREW, formula, target]), `${FORGE}/${name}\n${SUMS.get(name)}\n`);
  }
});

testWithData("the winget manifests pass the published schemas, with the archives' sums", () => {
  const ajv = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false });
  const validators = Object.fromEntries(["version", "installer", "defaultLocale"].map((type) => {
    return [type, ajv.compile(JSON.parse(readFileSync(sharedData("winget", `manifest.${type}.1.28.0.json`), "utf8")))];
  }));
  for (const url of [FORGE, MIRROR]) {
    const manifests = Object.values(winget(siteAt(url), SUMS)).map((text) => parse(text));
    assert.deepEqual(manifests.map(({ ManifestType }) => ManifestType), Object.keys(validators));
    for (const manifest of manifests) {
      const validate = validators[manifest.ManifestType];
      assert.ok(validate(manifest), JSON.stringify(validate.errors));
    }
    const expected = ["x64", "arm64"].map((arch) => {
      const name = `warlog-mcp-proxy-${VERSION}-windows-${arch}.zip`;
      return { Architecture: arch, InstallerUrl: `${url}/${name}`, InstallerSha256: SUMS.get(name).toUpperCase() };
    });
    assert.deepEqual(manifests[1].Installers, expected);
  }
});

Deno.test("the publisher and homepage come from the download address, which must be plain https", () => {
  assert.deepEqual(siteAt(FORGE), { url: FORGE, homepage: "https://example.com/Acme/proxy", publisher: "Acme" });
  assert.equal(
    Object.keys(winget(siteAt(FORGE), SUMS))[0],
    `manifests/a/Acme/warlog-mcp-proxy/${VERSION}/Acme.warlog-mcp-proxy.yaml`,
  );
  for (const url of ["", "http://example.com", "https://a:b@example.com", `${FORGE}?a`, `${FORGE}/#{a}`, `${FORGE}"`]) {
    assert.throws(() => siteAt(url), /must be https/);
  }
  assert.throws(() => homebrew(siteAt(FORGE), new Map()), /darwin-arm64\.tar\.gz was not built/);
});

testWithProgram("actionlint", "the workflow passes actionlint", () => {
  assert.equal(run(["actionlint", ".github/workflows/ci.yml"], { cwd: ROOT }), "");
});
