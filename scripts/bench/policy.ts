import { execFile, execFileSync } from "node:child_process";
import { promisify } from "node:util";
import { sleep } from "../../src/std/async.ts";
import { latency, OS } from "./calls.ts";
import { callLine, drive } from "./driver.ts";
import { interleave, type Report } from "./report.ts";
import { BINARY, MAPPING, type Workbench } from "./workbench.ts";

/** No condition holds for the benchmark's calls, so each call evaluates all ten. */
const CONDITIONS: readonly string[] = [
  'args.user_id.startsWith("svc-")',
  'args.user_id.endsWith("@example.org")',
  'args.user_id in ["root", "admin", "ceo@example.com"]',
  "size(args.reason) > 200",
  "has(args.force) && args.force",
  'args.user_id.matches("^break-?glass[0-9]*@")',
  'args.reason.contains("password")',
  'within("/home/" + args.user_id, "/home/admin")',
  '["test", "todo"].exists(word, args.reason == word)',
  'args.reason.lowerAscii() == "none"',
];

export async function benchPolicy(bench: Workbench, report: Report): Promise<void> {
  const key = bench.path("key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  const approvers = `approvers: [{ id: lead, level: senior, key: "${Deno.readTextFileSync(`${key}.pub`).trim()}" }]\n`;
  const rules = `    rules:\n${CONDITIONS.map((when) => `      - { when: '${when}', then: deny }\n`).join("")}`;
  const others =
    `  other:\n    action_id: user.delete\n    subject_param: user_id\n    approval: {}\n${rules}${approvers}`;
  const trip = (more: string) => (): Promise<{ p50: number }> =>
    latency(bench.wrap({ flags: OS, mapping: MAPPING + more }));
  const { plain, ruled, beside, limited } = await interleave({
    plain: trip(""),
    ruled: trip(rules),
    beside: trip(others),
    limited: trip("    rate_limit: { calls: 1000, per: 10ms }\n"),
  });
  report.ratio("Round trip p50 with ten CEL rules, beside none", ruled.p50, plain.p50, "µs", { atMost: 1.3 });
  report.value("Added by a rate limit", limited.p50 - plain.p50, "µs");
  report.ratio("Round trip p50 when another tool has rules and approvers", beside.p50, plain.p50, "µs");

  const mapping = `${MAPPING}    approval: { wait: 1m }\n${approvers}`;
  report.value("From an approval to the held call's reply, worst of 20", await resume(bench, mapping, key), "ms", {
    atMost: 250,
  });
}

/** The longest time, in ms, from the end of `approvals approve` to the held call's reply. */
function resume(bench: Workbench, mapping: string, key: string): Promise<number> {
  const log = bench.path("jsonl");
  const approvals = async (...words: string[]): Promise<string> =>
    (await promisify(execFile)(BINARY, ["approvals", ...words, "--log", log])).stdout;
  return drive(bench.wrap({ mapping, log }), async (driver) => {
    // `approvals list` needs the log, which exists once the proxy answers.
    await driver.started();
    let worst = 0;
    for (let call = 0; call < 20; call++) {
      const answered = driver.time(callLine(call)).then(() => performance.now());
      let id: string | undefined;
      while (id === undefined) id = JSON.parse(await approvals("list", "--json"))[0]?.requestId;
      await sleep(call * 5);
      await approvals("approve", id, "--key", key);
      const decided = performance.now();
      worst = Math.max(worst, await answered - decided);
    }
    return worst;
  });
}
