import { copyFileSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { NAME } from "../../src/version.ts";
import { DIST, ROOT } from "../bun.ts";
import { writeArchive } from "./archive.ts";
import { compile, modeOf, readBuild } from "./compile.ts";
import { type Site, siteAt } from "./downloads.ts";
import { homebrew } from "./homebrew.ts";
import { NPM_FILE, writeNpmTarball } from "./npm.ts";
import { sizeText } from "./report.ts";
import { task } from "./run.ts";
import { sbom, SBOM_FILE } from "./sbom.ts";
import { SUMS_FILE, writeSums } from "./sums.ts";
import { binaryFolder, type Target, targetNamed, TARGETS } from "./targets.ts";
import { winget } from "./winget.ts";

const HELP = `Usage: deno task release [FLAGS]

  --url URL       Where the files will be published. The Homebrew formula and winget manifests need it
  --target NAME   Only this target; may be repeated (${TARGETS.map(({ name }) => name).join(", ")})
  --compile-only  Stop once the binaries are in dist/binaries, so that they can be signed
  --pack-only     Go on from the binaries in dist/binaries`;

const OPTIONS = {
  "url": { type: "string" },
  "target": { type: "string", multiple: true },
  "compile-only": { type: "boolean" },
  "pack-only": { type: "boolean" },
  "help": { type: "boolean" },
} as const;

const INSTALLERS: readonly string[] = ["install.sh", "install.ps1"];
const MANAGERS = { homebrew, winget };

/** No file of an earlier release may pass for part of this one. */
function clearRelease(): void {
  const fixed = [SUMS_FILE, ...INSTALLERS, ...Object.keys(MANAGERS)];
  for (const name of readdirSync(DIST)) {
    if (name.startsWith(`${NAME}-`) || fixed.includes(name)) rmSync(join(DIST, name), { recursive: true });
  }
}

async function pack(targets: readonly Target[], site: Site | undefined): Promise<void> {
  const archives = targets.map((target) => writeArchive(target, binaryFolder(target), DIST));
  const packages = [
    ...targets.flatMap((target) => readBuild(binaryFolder(target)).packages),
    ...await writeNpmTarball(DIST),
  ];
  writeFileSync(join(DIST, SBOM_FILE), await sbom(packages, targets));
  for (const name of INSTALLERS) copyFileSync(join(ROOT, "scripts", name), join(DIST, name));
  const sums = writeSums(DIST, [...archives, NPM_FILE, SBOM_FILE, ...INSTALLERS]);
  for (const name of [...sums.keys(), SUMS_FILE]) {
    console.log(`${sizeText(statSync(join(DIST, name)).size).padStart(9)}  dist/${name}`);
  }
  if (!site) return console.log("No Homebrew formula or winget manifests: they need --url, the download address.");
  for (const [folder, files] of Object.entries(MANAGERS)) {
    for (const [path, text] of Object.entries(files(site, sums))) {
      mkdirSync(dirname(join(DIST, folder, path)), { recursive: true });
      writeFileSync(join(DIST, folder, path), text);
      console.log(`${"".padStart(9)}  dist/${folder}/${path}`);
    }
  }
}

await task(async () => {
  const { values } = parseArgs({ args: Deno.args, options: OPTIONS });
  if (values.help) return console.log(HELP);
  if (values["compile-only"] && values["pack-only"]) throw new Error("Cannot use --compile-only with --pack-only");
  if (values.url && values.target) throw new Error("Cannot use --url with --target: the manifests name every archive");
  const targets = [...new Set(values.target?.map(targetNamed) ?? TARGETS)];
  const site = values.url === undefined ? undefined : siteAt(values.url);
  clearRelease();
  for (const target of values["pack-only"] ? [] : targets) {
    console.log(`Compiling ${target.name} (${modeOf(target)})`);
    await compile(target, binaryFolder(target));
  }
  if (!values["compile-only"]) await pack(targets, site);
});
