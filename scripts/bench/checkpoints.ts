import { generateKeyPairSync } from "node:crypto";
import { drive, type Program } from "./driver.ts";
import { OS } from "./calls.ts";
import { complete, start } from "./large_log.ts";
import { interleave, type Report } from "./report.ts";
import { BINARY, IDENTITY, type Workbench } from "./workbench.ts";

/** Long enough that most of the run lies after the signer's first second of waiting, and holds a signature. */
const RUN_MS = 4000;

function sustained(program: Program, bench: Workbench): Promise<Record<"cpu" | "memory", number>> {
  bench.sweep();
  return drive(program, async (driver) => {
    const cpuPerCall = async (ms: number): Promise<number> => {
      const began = performance.now(), before = driver.cpuMicros;
      let calls = 0;
      for (; performance.now() - began < ms; calls += 500) await driver.roundTrips(500);
      return (driver.cpuMicros - before) / calls;
    };
    await cpuPerCall(1000);
    return { cpu: await cpuPerCall(RUN_MS), memory: driver.peakMemory };
  });
}

export async function benchCheckpoints(bench: Workbench, report: Report): Promise<void> {
  const keyFile = bench.path("pem");
  Deno.writeTextFileSync(
    keyFile,
    generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  );
  const env = { WARLOG_CHECKPOINT_KEY_FILE: keyFile };
  await benchCallPath(bench, report, env);
  await benchLargeLog(bench, report, env);
}

async function benchCallPath(bench: Workbench, report: Report, env: Readonly<Record<string, string>>): Promise<void> {
  for (const [mode, flags] of [["`fsync`", []], ["`os`", OS]] as const) {
    const { on, off } = await interleave({
      on: () => sustained(bench.wrap({ flags, env }), bench),
      off: () => sustained(bench.wrap({ flags }), bench),
    });
    report.ratio(`Processor time a call, ${mode}, with checkpoints beside without`, on.cpu, off.cpu, "µs", {
      atMost: 1.1,
    });
    report.value(`Peak memory under that load, ${mode}, with checkpoints`, on.memory, "MiB", { atMost: 90 });
  }
}

async function benchLargeLog(bench: Workbench, report: Report, env: Readonly<Record<string, string>>): Promise<void> {
  const log = await bench.largeLog();
  const command = (...args: string[]): Program => ({
    argv: [BINARY, ...args],
    env: { ...IDENTITY, ...env, WARLOG_AUDIT_LOG: log },
  });
  const first = await complete(command("checkpoint"));
  report.value("A first `checkpoint` of 1,000,000 rows", first.seconds, "s");
  report.value("Peak memory of that `checkpoint`", first.memory, "MiB", { atMost: 90 });

  const { large, empty } = await interleave({
    large: () => start(bench.wrap({ log, env })),
    empty: () => start(bench.wrap({ env })),
  });
  report.ratio("Start to first reply with checkpoints, 1,000,000 rows beside none", large.ms, empty.ms, "ms");

  const printed = await new Deno.Command(BINARY, { args: ["checkpoint", "--print-key"], env }).output();
  const key = new TextDecoder().decode(printed.stdout).trim();
  const { sum, verify } = await interleave({
    sum: () => complete({ argv: ["sha256sum", log] }),
    verify: () => complete(command("verify", "--key", key)),
  });
  report.ratio("`verify --key` of 1,000,000 rows, beside `sha256sum`", verify.seconds, sum.seconds, "s", {
    atMost: 2.5,
  });
  // The other parts share this log, and run without a key.
  for (const side of ["checkpoint", "frontier"]) Deno.removeSync(`${log}.${side}`);
}
