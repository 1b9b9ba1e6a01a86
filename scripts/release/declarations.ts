import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { bun, DIST, ROOT } from "../bun.ts";
import { temporaryFolder } from "./run.ts";

const COMPILER_OPTIONS = {
  strict: true,
  target: "esnext",
  module: "preserve",
  types: ["node"],
  allowImportingTsExtensions: true,
};
const RELATIVE_IMPORT = /(?<=(?:from |import ?\(?)")\.[^"]*(?=\.js")/g;

/** The declaration files that mod.d.ts needs, by path. */
export async function declarations(): Promise<Map<string, string>> {
  // Bun wants a tsconfig.json beside the source, and finds node_modules above it.
  using stage = temporaryFolder(DIST);
  cpSync(join(ROOT, "src"), join(stage.path, "src"), { recursive: true });
  writeFileSync(join(stage.path, "tsconfig.json"), JSON.stringify({ compilerOptions: COMPILER_OPTIONS }));
  await bun(["build", "--dts", "--target=node", "--outdir=out", "src/mod.ts"], stage.path);
  const files = new Map<string, string>();
  const visit = (path: string): void => {
    if (files.has(path)) return;
    const text = readFileSync(join(stage.path, "out", path), "utf8");
    files.set(path, text);
    for (const next of text.match(RELATIVE_IMPORT) ?? []) visit(posix.join(posix.dirname(path), `${next}.d.ts`));
  };
  visit("mod.d.ts");
  return files;
}
