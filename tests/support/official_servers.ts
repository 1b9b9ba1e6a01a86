import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ROOT } from "./scratch.ts";

/** Runs a script that imports packages. It finds them in node_modules, whatever its HOME. */
const withPackages = (path, ...args) => [
  Deno.execPath(),
  ...["run", "-A", "--quiet", "--no-config", "--node-modules-dir=manual", path, ...args],
];

export { filesystemServer } from "../../examples/filesystem_server.ts";

export const EVERYTHING_SERVER = withPackages(
  fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js")),
  "stdio",
);

export const MODERN_SERVER = withPackages(join(ROOT, "tests", "support", "modern_server.js"));

export const MEMORY_SERVER = withPackages(
  fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-memory/dist/index.js")),
);
