import { join } from "node:path";
import { ROOT } from "../bun.ts";

/** The command line that installs a release on this machine, from a folder or an address. */
export function installCommand(source: string, prefix?: string): string[] {
  const scripts = join(ROOT, "scripts");
  if (Deno.build.os !== "windows") {
    return ["sh", join(scripts, "install.sh"), source, ...prefix ? ["--prefix", prefix] : []];
  }
  const shell = ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File"];
  return [...shell, join(scripts, "install.ps1"), source, ...prefix ? ["-Prefix", prefix] : []];
}
