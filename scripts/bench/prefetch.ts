import { join } from "node:path";
import { sleep } from "../../src/std/async.ts";
import { ROOT } from "../bun.ts";
import { drive } from "./driver.ts";
import type { Report } from "./report.ts";
import type { Workbench } from "./workbench.ts";

const TOOLS: readonly string[] = ["search", "issue", "comments", "author", "files", "history"];
const SERVER: readonly string[] = ["--", "node", join(ROOT, "scripts", "bench", "slow_server.mjs"), ...TOOLS];
const OFF = "tenant_id: bench\nconnector_id: mcp.bench\nselector_key_id: v1\nextensions: true\nunmapped: record\n";
const ON = `${OFF}prefetch: { tools: [${TOOLS.join(", ")}] }\n`;
const RUNS = 5;
const THINKING_MS = 150;

/** The next call, given the step's number in the whole workload and the id in the last result. */
type Workload = (step: number, id: string) => { name: string | undefined; arguments: object };

/** The same for each seed, so that both sides make the same calls. */
function random(seed: number, below: number): number {
  const mixed = Math.imul(seed ^ (seed >>> 3) ^ 0x5bd1e995, 0x9e3779b1);
  return (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 8) % below;
}

/** Each run is a new proxy on the same log. Gives each run's wait, and what the log says of prefetches. */
async function play(
  bench: Workbench,
  mapping: string,
  workload: Workload,
  calls: number,
): Promise<{ waits: number[]; fetched: number; hits: number }> {
  const log = bench.path("jsonl");
  const waits: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const wait = await drive(bench.wrap({ mapping, log, server: SERVER }), async (driver) => {
      await driver.started();
      let total = 0, id = "";
      for (let step = run * calls; step < (run + 1) * calls; step++) {
        if (id) await sleep(THINKING_MS);
        const request = { jsonrpc: "2.0", id: step, method: "tools/call", params: workload(step, id) };
        total += await driver.time(`${JSON.stringify(request)}\n`);
        id = JSON.parse(JSON.parse(driver.lastReply).result.content[0].text).items[0].id;
      }
      return total;
    });
    waits.push(wait);
  }
  const lines = Deno.readTextFileSync(log).split("\n");
  const count = (pattern: RegExp): number => lines.filter((line) => pattern.test(line)).length;
  return { waits, fetched: count(/"x\.mcp\.prefetch".*"phase":"apply"/), hits: count(/"hit":true/) };
}

export async function benchPrefetch(bench: Workbench, report: Report): Promise<void> {
  const inTurn = (step: number): string | undefined => TOOLS[step % TOOLS.length];
  const cases: readonly [string, Workload, boolean][] = [
    ["a repeated workflow", (step) => ({ name: inTurn(step), arguments: { id: `item-${step % TOOLS.length}` } }), true],
    [
      "a workflow whose ids flow",
      (step, id) => ({ name: inTurn(step), arguments: { id: id || `query-${step}` } }),
      true,
    ],
    // A third are writes. Without them, any guess among so few calls would be used sooner or later.
    [
      "random calls",
      (step) => ({ name: TOOLS[random(step, 9)] ?? "write", arguments: { page: random(step + 1e6, 2) } }),
      false,
    ],
  ];
  for (const [name, workload, repeats] of cases) {
    const calls = repeats ? TOOLS.length : 30;
    const [off, on] = await Promise.all([play(bench, OFF, workload, calls), play(bench, ON, workload, calls)]);
    const wait = (waits: readonly number[]): number => waits.slice(repeats ? -1 : 0).reduce((a, b) => a + b);
    const measure = `Wait on ${name}, ${repeats ? "fifth run" : "all runs"}, beside prefetch off`;
    report.ratio(measure, wait(on.waits), wait(off.waits), "ms", { atMost: repeats ? 0.5 : 1.05 });
    report.value(`Wasted, of its ${on.fetched} prefetches`, 100 * (1 - on.hits / (on.fetched || 1)), "%");
  }
}
