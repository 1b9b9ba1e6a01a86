// Installs the build in dist/ as a release would be: it packs an archive, and hands that to the install script.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { DIST } from "./bun.ts";
import { writeArchive } from "./release/archive.ts";
import { installCommand } from "./release/install_command.ts";
import { run, task, temporaryFolder } from "./release/run.ts";
import { writeSums } from "./release/sums.ts";
import { hostTarget } from "./release/targets.ts";

await task(() => {
  const { values } = parseArgs({ args: Deno.args, options: { prefix: { type: "string" } } });
  // A task runs in the root, wherever it was typed.
  const prefix = values.prefix && resolve(Deno.env.get("INIT_CWD") ?? ".", values.prefix);
  using folder = temporaryFolder();
  writeSums(folder.path, [writeArchive(hostTarget(), DIST, folder.path)]);
  run(installCommand(folder.path, prefix), { stdio: "inherit" });
});
