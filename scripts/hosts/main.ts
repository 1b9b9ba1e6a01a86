// Runs real MCP hosts against the built proxy, with a mock model. Each file in drivers/ is a host, and each file in
// scenarios/ runs for each host in a sandbox of its own. Code that runs in the sandbox runs under Node, and may import
// only from `node:` and from this folder.
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { DIST } from "../bun.ts";
import { task } from "../release/run.ts";
import { loadDrivers, loadScenarios } from "./catalog.ts";
import { installHosts } from "./install.ts";
import { runInSandbox } from "./sandbox.ts";

const MAX_PARALLEL = 4;

/** The items that `names` select. No name selects all. */
function selected<T>(items: ReadonlyMap<string, T>, names: readonly string[] = [...items.keys()]): [string, T][] {
  const unknown = names.find((name) => !items.has(name));
  if (unknown !== undefined) throw new Error(`Cannot find ${unknown}; there are ${[...items.keys()].join(", ")}`);
  return [...items].filter(([name]) => names.includes(name));
}

await task(async () => {
  const list = { type: "string", multiple: true } as const;
  const { values } = parseArgs({
    args: Deno.args,
    options: { host: list, scenario: list, keep: { type: "boolean" }, "install-only": { type: "boolean" } },
  });
  if (Deno.build.os !== "linux") throw new Error("Cannot isolate the hosts: that needs Linux's namespaces");
  const drivers = await loadDrivers();
  const runs = selected(await loadScenarios(), values.scenario).flatMap(([scenario, { hosts }]) =>
    selected(drivers, values.host).filter(([host]) => hosts?.includes(host) ?? true).map(([host]) => ({
      host,
      scenario,
    }))
  );
  const installation = installHosts([...drivers.values()].map((driver) => `${driver.package}@${driver.version}`));
  if (values["install-only"]) return;

  const binary = Deno.env.get("TEST_BINARY") ?? join(DIST, "warlog-mcp-proxy");
  const totals = { passed: 0, failed: 0 };
  const queue = runs.values();
  const work = async (): Promise<void> => {
    for (const run of queue) {
      for (const { name, failure } of await runInSandbox({ ...run, installation, binary, keep: values.keep })) {
        totals[failure === undefined ? "passed" : "failed"]++;
        console.log(`${failure === undefined ? "ok    " : "FAILED"} ${run.host} ${run.scenario}: ${name}`);
        if (failure !== undefined) console.log(failure.replace(/^/gm, "       "));
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), MAX_PARALLEL) }, work));
  console.log(`${totals.passed} passed, ${totals.failed} failed`);
  if (totals.failed > 0 || totals.passed === 0) Deno.exitCode = 1;
});
