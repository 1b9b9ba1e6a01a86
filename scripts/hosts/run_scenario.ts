// The program that a sandbox runs: `run_scenario.ts HOST SCENARIO`.
import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import process from "node:process";
import { loadDrivers, loadScenarios } from "./catalog.ts";
import { HOME } from "./paths.ts";
import { Workspace } from "./workspace.ts";

const isolated = process.env.HOME === HOME && Object.keys(networkInterfaces()).join() === "lo";
assert.ok(isolated, 'Hosts run only in the sandbox: use "deno task hosts"');
const [host = "", name = ""] = process.argv.slice(2);
const [driver, scenario] = [(await loadDrivers()).get(host), (await loadScenarios()).get(name)];
assert.ok(driver && scenario);
await scenario.run(await Workspace.create(host, driver));
// The mock servers still listen.
process.exit(0);
