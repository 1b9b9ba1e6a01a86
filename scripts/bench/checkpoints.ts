import { generateKeyPairSync } from "node:crypto";
import { drive, type Program } from "./driver.ts";
import { OS } from "./calls.ts";
import { complete, start } from "./large_log.ts";
import { interleave, median, quantile, type Report } from "./report.ts";
import { BINARY, IDENTITY, type Workbench } from "./workbench.ts";

/** Long enough that most of the run lies after the signer's first second of waiting, and holds a signature. */
const RUN_MS = 4000;

function sustained(
  program: Program,
  bench: Workbench,
  inFlight: number,
): Promise<Record<"p50" | "p99" | "rate" | "memory", number>> {
  bench.sweep();
  return drive(program, async (driver) => {
    const repeat = async (ms: number): Promise<{ times: number[]; rate: number }> => {
      const times: number[] = [], began = performance.now();
      let calls = 0;
      for (; performance.now() - began < ms; calls += 2000) {
        if (inFlight === 1) times.push(...await driver.roundTrips(2000));
        else await driver.throughput(2000, inFlight);
      }
      return { times, rate: calls / (performance.now() - began) * 1000 };
    };
    await repeat(1000);
    const { times, rate } = await repeat(RUN_MS);
    return { p50: median(times) * 1000, p99: quantile(times, 0.99) * 1000, rate, memory: driver.peakMemory };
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
    const both = (inFlight: number) =>
      interleave({
        on: () => sustained(bench.wrap({ flags, env }), bench, inFlight),
        off: () => sustained(bench.wrap({ flags }), bench, inFlight),
      });
    const [one, many] = [await both(1), await both(64)];
    const measure = `${mode}, with checkpoints beside without`;
    report.ratio(`Round trip p50, ${measure}`, one.on.p50, one.off.p50, "µs", { atMost: 1.05 });
    report.ratio(`Round trip p99, ${measure}`, one.on.p99, one.off.p99, "µs");
    report.ratio(`Calls a second, 64 in flight, ${measure}`, many.on.rate, many.off.rate, "/s", { atLeast: 0.95 });
    report.value(`Peak memory under that load, ${mode}, with checkpoints`, many.on.memory, "MiB", { atMost: 90 });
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
