import { spawn } from "node:child_process";
import { once } from "node:events";
import { callLine, drive, peakMemory, type Program } from "./driver.ts";
import { interleave, type Report } from "./report.ts";
import { BASELINE, BINARY, IDENTITY, type Workbench } from "./workbench.ts";

/** From the spawn to the reply to a first, governed call. */
export function start(program: Program, line: string = callLine(1)): Promise<{ ms: number; memory: number }> {
  const spawned = performance.now();
  return drive(program, async (driver) => {
    await driver.time(line);
    return { ms: performance.now() - spawned, memory: driver.peakMemory };
  });
}

/** Runs a command to its end, which must be a success. */
export async function complete(
  { argv: [command = "", ...args], env }: Program,
): Promise<{ seconds: number; memory: number }> {
  const began = performance.now();
  const child = spawn(command, args, { env: { PATH: Deno.env.get("PATH"), ...env }, stdio: "ignore" });
  let memory = 0;
  const sampler = setInterval(() => {
    try {
      memory = peakMemory(child.pid) || memory;
    } catch {
      // It has ended, and its exit is on the way.
    }
  }, 20);
  const [code] = await once(child, "exit");
  clearInterval(sampler);
  if (code !== 0) throw new Error(`${command} exited with ${code}`);
  return { seconds: (performance.now() - began) / 1000, memory };
}

export async function benchStart(bench: Workbench, report: Report): Promise<void> {
  const log = await bench.largeLog();
  const { size } = Deno.statSync(log);
  const { baseline, empty, large } = await interleave({
    baseline: () => start(BASELINE),
    empty: () => start(bench.wrap()),
    large: () => start(bench.wrap({ log })),
  });
  // Each start added a call, and later parts count this log's rows.
  Deno.truncateSync(log, size);
  report.ratio("Start to first reply, empty log", empty.ms, baseline.ms, "ms", { atMost: 1 });
  report.ratio("Start to first reply, 1,000,000 rows", large.ms, baseline.ms, "ms", { atMost: 1 });
  report.value("Peak memory of `wrap` on 1,000,000 rows", large.memory, "MiB", { atMost: 90 });
}

export async function benchVerify(bench: Workbench, report: Report): Promise<void> {
  const log = await bench.largeLog();
  const { sum, verify } = await interleave({
    sum: () => complete({ argv: ["sha256sum", log] }),
    verify: () => complete({ argv: [BINARY, "verify", log], env: IDENTITY }),
  });
  report.ratio("`verify` of 1,000,000 rows, beside `sha256sum`", verify.seconds, sum.seconds, "s", { atMost: 2.5 });
  report.value("Peak memory of that `verify`", verify.memory, "MiB", { atMost: 90 });
}
