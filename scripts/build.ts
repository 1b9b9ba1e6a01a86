import { parseArgs } from "node:util";
import { DIST } from "./bun.ts";
import { compile } from "./release/compile.ts";
import { task } from "./release/run.ts";
import { hostTarget } from "./release/targets.ts";

await task(async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: { stable: { type: "boolean" }, trim: { type: "boolean" } },
  });
  await compile(hostTarget(), DIST, values.stable ? "stable" : values.trim ? "trim" : undefined);
});
