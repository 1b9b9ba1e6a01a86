import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { run, temporaryFolder } from "../release/run.ts";

/** The hosts need Node 22. This version also runs TypeScript, which the code in the sandbox relies on. */
const NODE = "node@22.24.0";

/** Installs Node and these npm packages in the user's cache, unless they are there. Gives the folder. */
export function installHosts(packages: readonly string[]): string {
  const all = [NODE, ...packages];
  const cache = join(Deno.env.get("XDG_CACHE_HOME") || join(homedir(), ".cache"), "warlog-mcp-proxy");
  const folder = join(cache, `hosts-${createHash("sha256").update(all.join(" ")).digest("hex").slice(0, 12)}`);
  if (existsSync(folder)) return folder;
  console.log(`Installing ${all.join(", ")} in ${folder}`);
  mkdirSync(cache, { recursive: true });
  // The folder gets its name last, so an interrupted installation is never taken for a whole one.
  using partial = temporaryFolder(cache);
  run(["npm", "install", "--prefix", partial.path, "--no-audit", "--no-fund", ...all]);
  if (!existsSync(folder)) renameSync(partial.path, folder);
  return folder;
}
