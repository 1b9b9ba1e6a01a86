// Runs the client scenarios of the MCP conformance suite through the binary, and prints a table of the results.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../bun.ts";

interface Check {
  readonly status: string;
  readonly name: string;
  readonly errorMessage?: string;
}

const DENO: readonly string[] = [Deno.execPath(), "run", "-A", "--quiet", "--config", join(ROOT, "deno.json")];
const CLIENT = [...DENO, join(ROOT, "scripts", "conformance", "client.ts")].map((word) => `'${word}'`).join(" ");
const SUITES: readonly string[] = ["@modelcontextprotocol/conformance", "conformance-next"];
const { imports }: { imports: Record<string, string> } = JSON.parse(readFileSync(join(ROOT, "deno.json"), "utf8"));

/** The suite's servers listen on every interface, so it runs in a network that has none but loopback. */
function confined(argv: readonly string[]): { status: number | null; output: string } {
  const words = ["--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...argv];
  const { error, status, stdout, stderr } = spawnSync("unshare", words, { encoding: "utf8" });
  return { status, output: error ? error.message : stdout + stderr };
}

/** Each scenario that needs no OAuth, with the latest protocol version of each era to which it applies. */
function scenarios(suite: readonly string[]): [name: string, version: string][] {
  const { output } = confined([...suite, "list", "--client"]);
  const found = [...output.matchAll(/^ {2}- ([\w-]+) \[(.*)\]/gm)].flatMap(([, name = "", versions = ""]) =>
    versions.split(",").filter((version) => version >= "2025-11-25").map((version): [string, string] => [name, version])
  );
  if (found.length === 0) throw new Error(`Cannot list the scenarios: ${output}`);
  return found;
}

function run(suite: readonly string[], name: string, version: string): { passed: boolean; result: string } {
  const folder = Deno.makeTempDirSync({ prefix: "warlog-conformance-" });
  try {
    const only = version === "extension" ? [] : ["--spec-version", version];
    const { status, output } = confined([
      ...suite,
      "client",
      "--command",
      CLIENT,
      "--scenario",
      name,
      ...only,
      "-o",
      folder,
    ]);
    const file = readdirSync(folder, { recursive: true, encoding: "utf8" }).find((path) =>
      path.endsWith("checks.json")
    );
    const checks: readonly Check[] = file === undefined ? [] : JSON.parse(readFileSync(join(folder, file), "utf8"));
    const having = (wanted: string): number => checks.filter((check) => check.status === wanted).length;
    const passed = status === 0 && having("SUCCESS") > 0 && having("FAILURE") + having("WARNING") === 0;
    if (!passed) console.error(output);
    const counts = Object.entries({ SUCCESS: "passed", FAILURE: "FAILED", WARNING: "warned", SKIPPED: "skipped" })
      .filter(([key]) => having(key) > 0).map(([key, word]) => `${having(key)} ${word}`);
    return { passed, result: `${passed ? "pass" : "FAIL"} | ${counts.join(", ")}` };
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
}

const probe = confined(["true"]);
if (probe.status !== 0) {
  console.error(`Cannot confine the suite to loopback, which needs Linux, unshare and ip: ${probe.output}`);
  Deno.exit(1);
}
console.log("| Suite | Scenario | Protocol | Result | Checks |\n| --- | --- | --- | --- | --- |");
for (const name of SUITES) {
  const suite = [...DENO, imports[name] ?? name];
  for (const [scenario, version] of scenarios(suite)) {
    if (Deno.args.length > 0 && !Deno.args.includes(scenario)) continue;
    const { passed, result } = run(suite, scenario, version);
    console.log(`| ${imports[name]?.split("@").at(-1)} | \`${scenario}\` | ${version} | ${result} |`);
    if (!passed) Deno.exitCode = 1;
  }
}
