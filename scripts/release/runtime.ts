import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../bun.ts";
import { run } from "./run.ts";
import type { Target } from "./targets.ts";

/** The version of Bun that deno.json pins. */
export function bunVersion(): string {
  const { imports }: { imports: { bun: string } } = JSON.parse(readFileSync(join(ROOT, "deno.json"), "utf8"));
  return imports.bun.replace("npm:bun@", "");
}

/** The npm package that holds Bun for a target. */
export function runtimePackage({ os, arch, musl }: Target): string {
  return `@oven/bun-${os}-${arch === "x64" ? "x64" : "aarch64"}${musl ? "-musl" : ""}`;
}

/** Puts Bun for a target in a folder, and gives its path. Bun would fetch it too, but Deno holds it to deno.lock. */
export function fetchRuntime(target: Target, folder: string): string {
  const version = bunVersion();
  const windows = target.os === "windows";
  mkdirSync(folder, { recursive: true });
  copyFileSync(join(ROOT, "deno.lock"), join(folder, "deno.lock"));
  const config = { nodeModulesDir: "auto", imports: { bun: `npm:bun@${version}` } };
  writeFileSync(join(folder, "deno.json"), JSON.stringify(config));
  run([Deno.execPath(), "install", "--os", windows ? "win32" : target.os, "--arch", target.arch], { cwd: folder });
  const name = runtimePackage(target);
  const home = join(folder, "node_modules", ".deno", `${name.replace("/", "+")}@${version}`, "node_modules", name);
  return join(home, "bin", windows ? "bun.exe" : "bun");
}
