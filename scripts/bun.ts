import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT: string = fileURLToPath(new URL("..", import.meta.url));

/** Runs the pinned Bun. A task cannot name it, since Deno would run the file as JavaScript. */
export async function bun(args: readonly string[]): Promise<void> {
  const home = dirname(createRequire(import.meta.url).resolve("bun/package.json"));
  const child = new Deno.Command(join(home, "bin", "bun.exe"), { args: [...args], cwd: ROOT }).spawn();
  const { success, code } = await child.status;
  if (!success) throw new Error(`Cannot build: Bun exited with ${code}`);
}
