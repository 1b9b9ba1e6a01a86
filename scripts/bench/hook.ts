import { execFileSync, spawnSync } from "node:child_process";
import { OS } from "./calls.ts";
import { drive } from "./driver.ts";
import { interleave, median, type Report } from "./report.ts";
import { BINARY, LARGE_LOG_ROWS, type Workbench } from "./workbench.ts";

const RUNS = 15;

/** The median time and the peak memory of a command, which must exit with `status`. GNU time gives the memory. */
function measure(
  args: readonly string[],
  input: () => string,
  status: number,
  home: string,
): Promise<{ ms: number; memory: number }> {
  const run = (argv: readonly string[]): { ms: number; stderr: string } => {
    const text = input(), began = performance.now();
    const result = spawnSync(argv[0] ?? "", argv.slice(1), { input: text, env: { HOME: home }, encoding: "utf8" });
    if (result.status !== status) {
      throw new Error(`${argv.join(" ")} exited with ${result.status}: ${result.stderr ?? result.error}`);
    }
    return { ms: performance.now() - began, stderr: result.stderr };
  };
  const ms = median(Array.from({ length: RUNS }, () => run([BINARY, ...args]).ms));
  const kibibytes = run(["/usr/bin/time", "-f", "%M", BINARY, ...args]).stderr.trim().split("\n").at(-1);
  return Promise.resolve({ ms, memory: Number(kibibytes) / 1024 });
}

export async function benchHook(bench: Workbench, report: Report): Promise<void> {
  const key = bench.path("key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  const asks = `approvers: [{ id: lead, level: senior, key: "${Deno.readTextFileSync(`${key}.pub`).trim()}" }]
rules:
  - { name: deploys, tools: ["*/shell"], when: "args.command.startsWith('deploy')", then: ask }\n`;
  let id = 0;
  const event = (name: string, command: string): string =>
    JSON.stringify({
      session_id: "bench",
      cwd: bench.folder,
      hook_event_name: name,
      tool_name: "Bash",
      tool_input: { command: `${command} ${id}` },
      tool_use_id: `call-${id}`,
      tool_response: name === "PostToolUse" ? { stdout: "done" } : undefined,
    });
  for (const [size, rows] of [["an empty log", 0], ["1,000,000 rows", LARGE_LOG_ROWS]] as const) {
    const home = bench.home((policy) => policy.replace(/^rules:\n/m, asks)),
      hook = ["hook", "claude-code", "--home", home];
    if (rows > 0) {
      await drive(bench.wrapIn(home, OS), (driver) => driver.throughput(rows / 2, 256));
      execFileSync(BINARY, ["checkpoint", "--home", home]);
      // This waits for no compressor that is at work already, so it is repeated until none has a segment left.
      while ([...Deno.readDirSync(home)].some(({ name }) => /\d{15}$/.test(name))) {
        execFileSync(BINARY, ["compress", "--home", home]);
      }
    }
    const before = (command: string) => (): string => (id++, event("PreToolUse", command));
    const after = (): string => {
      execFileSync(BINARY, hook, { input: before("ls")(), env: { HOME: bench.folder } });
      return event("PostToolUse", "ls");
    };
    const { version, ...hooks } = await interleave({
      version: () => measure(["--version"], () => "", 0, bench.folder),
      "that allows": () => measure(hook, before("ls"), 0, bench.folder),
      "that asks": () => measure(hook, before("deploy"), 2, bench.folder),
      "after a tool": () => measure(hook, after, 0, bench.folder),
    });
    for (const [kind, { ms }] of Object.entries(hooks)) {
      report.ratio(`A hook ${kind}, on ${size}, beside \`--version\``, ms, version.ms, "ms", { atMost: 2.5 });
    }
    const memory = Math.max(...Object.values(hooks).map((each) => each.memory));
    report.value(`Peak memory of those hooks, on ${size}`, memory, "MiB", { atMost: 50 });
  }
}
