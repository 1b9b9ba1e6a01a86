import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { run, temporaryFolder } from "../run.ts";
import { readSums, sumOf } from "../sums.ts";
import { archiveName, archiveStem, binaryName, hostTarget, type Target } from "../targets.ts";
import { auditOneCall } from "./audit.ts";

export class MissingProgram extends Error {}

/** A program's full path, since the proxy is started with an empty PATH. */
export function findProgram(name: string, ...folders: readonly string[]): string {
  const paths = [...Deno.env.get("PATH")?.split(delimiter) ?? [], ...folders].map((folder) => join(folder, name));
  const found = paths.find(existsSync);
  if (found === undefined) throw new MissingProgram(`${name} is not installed`);
  return found;
}

/** Checks an archive's sum, unpacks it with the system's own tool, and gives the binary's path. */
export function unpack(target: Target, release: string, to: string): string {
  const archive = join(release, archiveName(target));
  assert.equal(sumOf(archive), readSums(release).get(archiveName(target)), `${archive} does not match its sum`);
  // Windows' own tar reads a zip. The one from Git, which may come first on the PATH, does not.
  const tar = Deno.build.os === "windows" ? join(Deno.env.get("SystemRoot") ?? "", "System32", "tar.exe") : "tar";
  run(target.os === "windows" && tar === "tar" ? ["unzip", "-q", archive] : [tar, "-xf", archive], { cwd: to });
  return join(to, target.os === "windows" ? "" : archiveStem(target), binaryName(target));
}

/** This machine's archive, with an empty PATH and, on Linux, no network. */
export async function checkArchive(release: string): Promise<string> {
  using folder = temporaryFolder();
  const target = hostTarget();
  const offline = target.os === "linux" ? [findProgram("unshare"), Deno.uid() === 0 ? "-n" : "-rn"] : [];
  await auditOneCall({ command: [...offline, unpack(target, release, folder.path)] });
  return `Run natively, with an empty \`PATH\`${offline.length > 0 ? " and no network" : ""}`;
}
