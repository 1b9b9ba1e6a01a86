import { fileURLToPath } from "node:url";

const ENTRY = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));

/** The command that starts the official filesystem server on a folder. It runs under Deno, so Node is not needed. */
export function filesystemServer(folder: string): [command: string, ...args: string[]] {
  return [Deno.execPath(), "run", "-A", "--quiet", "--no-config", "--node-modules-dir=manual", ENTRY, folder];
}
