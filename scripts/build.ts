import { join } from "node:path";
import { NAME } from "../src/version.ts";
import { bun, ROOT } from "./bun.ts";

const COMPILE: readonly string[] = [
  "build",
  "--compile",
  // Otherwise a .env in the working folder sets our secrets, and a bunfig.toml runs code inside us.
  "--no-compile-autoload-dotenv",
  "--no-compile-autoload-bunfig",
  "--compile-exec-argv=--use-system-ca",
];

await bun([...COMPILE, "--aot", "--trim", "src/main.ts", `--outfile=${join(ROOT, "dist", NAME)}`]);
