import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../../bun.ts";
import { run, temporaryFolder } from "../run.ts";
import { readSums } from "../sums.ts";
import { binaryName, hostTarget, type Target } from "../targets.ts";
import { auditOneCall } from "./audit.ts";

function clone(folder: string): string {
  run(["git", "clone", "--quiet", pathToFileURL(ROOT).href, "clone"], { cwd: folder });
  return join(folder, "clone");
}

/** `deno task install` in a fresh clone of the last commit. */
export async function checkClone(): Promise<string> {
  using folder = temporaryFolder();
  const target = hostTarget();
  const prefix = join(folder.path, "installed");
  run([Deno.execPath(), "task", "install", "--prefix", prefix], { cwd: clone(folder.path) });
  await auditOneCall({ command: [join(prefix, target.os === "windows" ? "" : "bin", binaryName(target))] });
  return "`deno task install` in a `file://` clone gives a working command";
}

/** Builds the last commit again, in another folder and time zone, and compares every file. */
export function checkReproducible(release: string, targets: readonly Target[]): string {
  const changed = run(["git", "status", "--porcelain"], { cwd: ROOT });
  if (changed) throw new Error(`Cannot compare two builds of one commit: the checkout has changes\n${changed}`);
  using folder = temporaryFolder();
  const cwd = clone(folder.path);
  const flags = targets.flatMap(({ name }) => ["--target", name]);
  run([Deno.execPath(), "task", "release", ...flags], { cwd, env: { ...Deno.env.toObject(), TZ: "Pacific/Auckland" } });
  const [first, second] = [readSums(release), readSums(join(cwd, "dist"))];
  const differing = [...new Set([...first.keys(), ...second.keys()])].filter((name) =>
    first.get(name) !== second.get(name)
  );
  assert.ok(differing.length === 0, `these differ from a second build: ${differing.join(", ")}`);
  return `All ${first.size} files in \`SHA256SUMS\` are byte-identical when built in another folder and time zone`;
}
