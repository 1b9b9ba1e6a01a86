// Runs the client scenarios of the MCP conformance suite through the binary, and prints a table of the results.
// Usage: deno task conformance [--all] [SCENARIO...]
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { ROOT } from "../bun.ts";

interface Check {
  readonly status: string;
  readonly name: string;
  readonly errorMessage?: string;
}

interface Run {
  /** The suite's npm specifier. */
  readonly suite: string;
  readonly scenario: string;
  readonly version: string;
}

const DENO: readonly string[] = [Deno.execPath(), "run", "-A", "--quiet", "--config", join(ROOT, "deno.json")];
const CLIENT = [...DENO, join(ROOT, "scripts", "conformance", "client.ts")].map((word) => `'${word}'`).join(" ");
const SUITES: readonly string[] = ["@modelcontextprotocol/conformance", "conformance-next"];
/** Optional extensions of MCP's authorization that `login` does not have. */
const UNSUPPORTED = /^auth\/(?:dpop.*|wif-jwt-bearer|enterprise-managed-authorization|cross-app-access-complete-flow)$/;
const { imports }: { imports: Record<string, string> } = JSON.parse(readFileSync(join(ROOT, "deno.json"), "utf8"));

/** The suite's servers listen on every interface, so it runs in a network that has none but loopback. */
function confined(argv: readonly string[]): Promise<{ ok: boolean; output: string }> {
  const words = ["--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...argv];
  return new Promise((resolve) => {
    execFile(
      "unshare",
      words,
      (error, stdout, stderr) => resolve({ ok: !error, output: stdout + stderr || `${error}` }),
    );
  });
}

/** Each scenario, with the latest protocol version of each era to which it applies. */
async function listRuns(suite: string): Promise<Run[]> {
  const { output } = await confined([...DENO, suite, "list", "--client"]);
  const runs = [...output.matchAll(/^ {2}- ([\w/-]+) \[(.*)\]/gm)].flatMap(([, scenario = "", list = ""]) =>
    list.split(",").filter((version, at, all) => version >= "2025-11-25" || at === all.length - 1)
      .map((version) => ({ suite, scenario, version }))
  );
  if (runs.length === 0) throw new Error(`Cannot list the scenarios: ${output}`);
  return runs;
}

async function perform({ suite, scenario, version }: Run): Promise<string> {
  if (UNSUPPORTED.test(scenario)) return "not supported | not run";
  const folder = Deno.makeTempDirSync({ prefix: "warlog-conformance-" });
  try {
    const only = version === "extension" ? [] : ["--spec-version", version];
    const flags = ["--command", CLIENT, "--scenario", scenario, ...only, "--timeout", "120000", "-o", folder];
    const { ok, output } = await confined([...DENO, suite, "client", ...flags]);
    const file = readdirSync(folder, { recursive: true, encoding: "utf8" }).find((path) =>
      path.endsWith("checks.json")
    );
    const checks: readonly Check[] = file === undefined ? [] : JSON.parse(readFileSync(join(folder, file), "utf8"));
    const having = (wanted: string): number => checks.filter((check) => check.status === wanted).length;
    const passed = ok && having("SUCCESS") > 0 && having("FAILURE") + having("WARNING") === 0;
    if (!passed) {
      console.error(output);
      Deno.exitCode = 1;
    }
    const counts = Object.entries({ SUCCESS: "passed", FAILURE: "FAILED", WARNING: "warned", SKIPPED: "skipped" })
      .filter(([key]) => having(key) > 0).map(([key, word]) => `${having(key)} ${word}`);
    return `${passed ? "pass" : "FAIL"} | ${counts.join(", ")}`;
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
}

/** Without `--all`, an `auth/` scenario runs once: in the newest suite, at the newest protocol version. */
function select(runs: readonly Run[]): Run[] {
  const named = Deno.args.filter((word) => word !== "--all");
  const unknown = named.find((name) => !runs.some(({ scenario }) => scenario === name));
  if (unknown !== undefined) throw new Error(`There is no scenario "${unknown}"`);
  return runs.filter((run) => named.length === 0 || named.includes(run.scenario)).filter((run) =>
    Deno.args.includes("--all") || !run.scenario.startsWith("auth/") ||
    run === runs.findLast(({ scenario }) => scenario === run.scenario)
  );
}

const probe = await confined(["true"]);
if (!probe.ok) {
  console.error(`Cannot confine the suite to loopback, which needs Linux, unshare and ip: ${probe.output}`);
  Deno.exit(1);
}
const runs = select((await Promise.all(SUITES.map((name) => listRuns(imports[name] ?? name)))).flat());
const results = new Map<Run, string>();
// `sse-retry` checks the time between two requests, so it runs alone.
const timed = (run: Run): boolean => run.scenario === "sse-retry";
const queue = runs.filter((run) => !timed(run)).values();
await Promise.all(Array.from({ length: availableParallelism() }, async () => {
  for (const run of queue) results.set(run, await perform(run));
}));
for (const run of runs.filter(timed)) results.set(run, await perform(run));
console.log("| Suite | Scenario | Protocol | Result | Checks |\n| --- | --- | --- | --- | --- |");
for (const run of runs) {
  console.log(`| ${run.suite.split("@").at(-1)} | \`${run.scenario}\` | ${run.version} | ${results.get(run)} |`);
}
