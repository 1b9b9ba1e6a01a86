// Both install scripts, on small stand-in archives. release_archive_test.ts installs the real one.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { tarball, zip } from "../../scripts/release/pack.ts";
import { writeSums } from "../../scripts/release/sums.ts";
import { hostTarget } from "../../scripts/release/targets.ts";
import { testWithProgram } from "../support/programs.ts";
import { ROOT, Scratch } from "../support/scratch.ts";

const NAME = "warlog-mcp-proxy";
const PREFIX = "my [tools]";

function entries(binary, script) {
  return [
    { path: binary, content: `#!/bin/sh\n${script}\n`, executable: true },
    ...[`${NAME}.bash`, `_${NAME}`, `${NAME}.fish`].map((name) => ({ path: `completions/${name}`, content: name })),
  ];
}

const INSTALLERS = {
  sh: {
    command: (source) => ["sh", join(ROOT, "scripts", "install.sh"), source, "--prefix", PREFIX],
    binary: `${PREFIX}/bin/${NAME}`,
    completion: `${PREFIX}/share/zsh/site-functions/_${NAME}`,
    pack(version, script) {
      const stem = `${NAME}-${version}-${hostTarget().name}`;
      return [`${stem}.tar.gz`, tarball(stem, entries(NAME, script))];
    },
  },
  pwsh: {
    command: (
      source,
    ) => ["pwsh", "-NoProfile", "-File", join(ROOT, "scripts", "install.ps1"), source, "-Prefix", PREFIX],
    binary: `${PREFIX}/${NAME}.exe`,
    completion: `${PREFIX}/completions/_${NAME}`,
    pack: (version, script) => [`${NAME}-${version}-windows-x64.zip`, zip(entries(`${NAME}.exe`, script))],
  },
};

for (const [shell, { command, binary, completion, pack }] of Object.entries(INSTALLERS)) {
  const release = (scratch, version, script = `echo ${NAME} ${version}`) => {
    const [name, bytes] = pack(version, script);
    scratch.write(`a release/${name}`, bytes);
    writeSums(scratch.path("a release"), [name]);
    return `a release/${name}`;
  };
  const env = { PROCESSOR_ARCHITECTURE: "AMD64", POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };
  const install = (scratch, source = "a release") => scratch.spawn(command(source), { env }).close();

  testWithProgram(shell, `${shell}: installs from a folder, then upgrades from an address`, async () => {
    await using scratch = new Scratch();
    release(scratch, "1.0.0");
    // As Notepad or PowerShell would save it.
    const saved = scratch.read("a release/SHA256SUMS").replace(/^(\w+) +/, (_, sum) => `${sum.toUpperCase()} *`);
    scratch.write("a release/SHA256SUMS", `\uFEFF${saved.replace("\n", "\r\n\r\n")}`);
    const first = await install(scratch);
    assert.match(first.stdout, /^Installed warlog-mcp-proxy 1\.0\.0 as /, first.stderr);
    assert.equal(scratch.read(completion), `_${NAME}`);
    const before = readdirSync(scratch.path(PREFIX), { recursive: true }).sort();

    release(scratch, "1.1.0-rc.1");
    await using server = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {} },
      ({ url }) => new Response(readFileSync(scratch.path("a release", new URL(url).pathname))),
    );
    const second = await install(scratch, `http://127.0.0.1:${server.addr.port}/`);
    assert.equal(second.status, 0, second.stderr);
    assert.equal((await scratch.spawn([scratch.path(binary)]).close()).stdout, `${NAME} 1.1.0-rc.1\n`);
    assert.deepEqual(readdirSync(scratch.path(PREFIX), { recursive: true }).sort(), before);
  });

  testWithProgram(shell, `${shell}: a faulty release is refused, and the installed one stays`, async () => {
    await using scratch = new Scratch();
    const refused = async (cause, source) => {
      const { status, stderr } = await install(scratch, source);
      assert.match(stderr, cause);
      assert.equal(status, 1);
      assert.equal(scratch.read(binary), "the old one");
      assert.equal(readdirSync(scratch.path(binary, "..")).length, 1);
      assert.ok(!existsSync(scratch.path("ran")));
    };
    scratch.write(binary, "the old one");
    const archive = release(scratch, "2.0.0");
    const sums = scratch.read("a release/SHA256SUMS");
    scratch.write(archive, pack("2.0.0", "touch ran")[1]);
    await refused(/does not match its sum/);
    rmSync(scratch.path(archive));
    await refused(/has no warlog-mcp-proxy-2\.0\.0/);
    scratch.write("a release/SHA256SUMS", sums + sums.replace("2.0.0", "2.0.1"));
    await refused(/more than one archive/);
    scratch.write("a release/SHA256SUMS", sums.replace(/\.(zip|tar)/, "-other.$1"));
    await refused(/lists no archive for/);
    release(scratch, "2.0.0", "exit 3");
    await refused(/does not run here/);
    await refused(/only https/, "ftp://127.0.0.1:1/release");
    await refused(/holds credentials/, "https://me:word@127.0.0.1:1/release");
    await refused(/is not a folder/, archive);
  });
}

testWithProgram("sh", "install.sh explains wrong usage", async () => {
  await using scratch = new Scratch();
  for (const args of [[], ["a", "b"], ["a", "--prefix"], ["a", "--force"]]) {
    const { status, stderr } = await scratch.spawn(["sh", join(ROOT, "scripts", "install.sh"), ...args]).close();
    assert.match(stderr, /^install\.sh: .*\nUsage:/);
    assert.equal(status, 2);
  }
});
