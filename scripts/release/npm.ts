import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NAME, VERSION } from "../../src/version.ts";
import { bundle } from "../bun.ts";
import { KEYWORDS, LICENSE, SUMMARY } from "./about.ts";
import { projectFile } from "./archive.ts";
import { declarations } from "./declarations.ts";
import { notices, NOTICES_FILE } from "./notices.ts";
import { tarball } from "./pack.ts";
import { type Package, packagesOf } from "./packages.ts";
import { temporaryFolder } from "./run.ts";

export const NPM_FILE = `${NAME}-${VERSION}.tgz`;

/** The first Node that has node:sqlite without a flag. */
const [MAJOR, MINOR] = [22, 13];

const MANIFEST = {
  name: NAME,
  version: VERSION,
  description: SUMMARY,
  keywords: KEYWORDS,
  license: LICENSE,
  type: "module",
  engines: { node: `>=${MAJOR}.${MINOR}` },
  bin: { [NAME]: "bin.cjs" },
  types: "./types/mod.d.ts",
  exports: { ".": { types: "./types/mod.d.ts", default: "./index.js" }, "./package.json": "./package.json" },
};

/** Both doors check the version before they import anything: an older Node would fail on a missing module. */
function whenTooOld(action: (message: string) => string): string {
  const message = `"${NAME} needs Node ${MAJOR}.${MINOR} or later, and this is " + process.version + ` +
    `". The release archives need no Node."`;
  return `var node = process.versions.node.split(".").map(Number);
if (node[0] < ${MAJOR} || (node[0] === ${MAJOR} && node[1] < ${MINOR})) {
  ${action(message)}
}`;
}

const COMMAND = `#!/usr/bin/env node
${whenTooOld((message) => `console.error(${message});\n  process.exit(1);`)}
// Node calls its SQLite experimental on each start, which is nothing that a user can act on.
var printers = process.listeners("warning");
process.removeAllListeners("warning").on("warning", function (warning) {
  if (warning.name === "ExperimentalWarning" && /SQLite/.test(warning.message)) return;
  printers.forEach(function (print) { print(warning); });
});
import("./lib/main.js");
`;

async function library(): Promise<string> {
  const names = Object.keys(await import("../../src/mod.ts"));
  return `${whenTooOld((message) => `throw new Error(${message});`)}
export const { ${names.join(", ")} } = await import("./lib/mod.js");
`;
}

/** Packs the library and the command, with no dependencies and no install script. Gives the packages that went in. */
export async function writeNpmTarball(to: string): Promise<Package[]> {
  using lib = temporaryFolder();
  const entrypoints = ["src/main.ts", "src/mod.ts"];
  const packages = packagesOf(await bundle({ entrypoints, target: "node", splitting: true, outdir: lib.path }));
  const entries = [
    { path: "package.json", content: `${JSON.stringify(MANIFEST, null, 2)}\n` },
    { path: "bin.cjs", content: COMMAND, executable: true },
    { path: "index.js", content: await library() },
    { path: NOTICES_FILE, content: notices(packages, { runtime: false }) },
    projectFile("LICENSE"),
    projectFile("README.md"),
    ...readdirSync(lib.path).map((name) => ({ path: `lib/${name}`, content: readFileSync(join(lib.path, name)) })),
    ...[...await declarations()].map(([path, content]) => ({ path: `types/${path}`, content })),
  ];
  writeFileSync(join(to, NPM_FILE), tarball("package", entries));
  return packages;
}
