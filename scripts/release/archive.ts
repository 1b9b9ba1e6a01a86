import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { COMMANDS } from "../../src/cli/table.ts";
import { ROOT } from "../bun.ts";
import { readBuild } from "./compile.ts";
import { completions } from "./completions.ts";
import { notices, NOTICES_FILE } from "./notices.ts";
import { type Entry, tarball, zip } from "./pack.ts";
import { archiveName, archiveStem, binaryName, type Target } from "./targets.ts";

/** A file of the project, under the same path. */
export function projectFile(path: string): Entry {
  return { path, content: readFileSync(join(ROOT, path)) };
}

function projectFiles(folder: string, name: RegExp): Entry[] {
  return readdirSync(join(ROOT, folder)).filter((file) => name.test(file)).map((file) =>
    projectFile(`${folder}/${file}`)
  );
}

/** Packs the binary that `compile` left in `from`, and gives the archive's name. */
export function writeArchive(target: Target, from: string, to: string): string {
  const entries: Entry[] = [
    { path: binaryName(target), content: readFileSync(join(from, binaryName(target))), executable: true },
    { path: NOTICES_FILE, content: notices(readBuild(from).packages, { runtime: true }) },
    projectFile("LICENSE"),
    ...projectFiles("examples/mappings", /\.(yml|json)$/),
    // A host with no network has no other manual.
    ...projectFiles("docs", /\.(md|png|json)$/),
    ...Object.entries(completions(COMMANDS)).map(([name, content]) => ({ path: `completions/${name}`, content })),
  ];
  // A zip has no top folder: winget needs a path that stays the same from one version to the next.
  writeFileSync(
    join(to, archiveName(target)),
    target.os === "windows" ? zip(entries) : tarball(archiveStem(target), entries),
  );
  return archiveName(target);
}
