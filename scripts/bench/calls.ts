import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";
import { callLine, drive, type Program } from "./driver.ts";
import { interleave, median, quantile, type Report } from "./report.ts";
import { BASELINE, type Workbench } from "./workbench.ts";

export const OS: readonly string[] = ["--durability", "os"];

/** In microseconds, after a warm-up. */
export function latency(
  program: Program,
  calls = 5000,
  args?: (id: number) => object,
): Promise<{ p50: number; p99: number }> {
  return drive(program, async (driver) => {
    await driver.roundTrips(calls / 2, args);
    const times = await driver.roundTrips(calls, args);
    return { p50: median(times) * 1000, p99: quantile(times, 0.99) * 1000 };
  });
}

export function throughput(
  program: Program,
  bench: Workbench,
  batches = false,
): Promise<{ rate: number; memory: number }> {
  bench.sweep();
  return drive(program, async (driver) => {
    await driver.throughput(10_000, 64, batches);
    return { rate: await driver.throughput(40_000, 64, batches), memory: driver.peakMemory };
  });
}

/** Appends as many bytes as a call's two rows, and flushes them. */
function bareFlush(path: string): Promise<{ p50: number; p99: number }> {
  const fd = openSync(path, "a");
  const times = Array.from({ length: 1000 }, () => {
    const start = performance.now();
    writeSync(fd, "x".repeat(7000));
    fdatasyncSync(fd);
    return (performance.now() - start) * 1000;
  });
  closeSync(fd);
  return Promise.resolve({ p50: median(times), p99: quantile(times, 0.99) });
}

export async function benchCalls(bench: Workbench, report: Report): Promise<void> {
  const trips = await interleave({
    baseline: () => latency(BASELINE),
    os: () => latency(bench.wrap({ flags: OS })),
    fsync: () => latency(bench.wrap(), 1000),
    flush: () => bareFlush(bench.path("jsonl")),
  });
  report.ratio("Round trip p50, `os`, beside the baseline", trips.os.p50, trips.baseline.p50, "µs", { atMost: 1.3 });
  report.ratio("Round trip p99, `os`, beside the baseline", trips.os.p99, trips.baseline.p99, "µs");
  report.ratio("Round trip p50, `fsync`, beside a bare `fdatasync`", trips.fsync.p50, trips.flush.p50, "µs");
  report.ratio("Round trip p99, `fsync`, beside a bare `fdatasync`", trips.fsync.p99, trips.flush.p99, "µs");

  const { baseline, os, fsync, batchedBaseline, batched } = await interleave({
    batchedBaseline: () => throughput(BASELINE, bench, true),
    batched: () => throughput(bench.wrap({ flags: OS }), bench, true),
    baseline: () => throughput(BASELINE, bench),
    os: () => throughput(bench.wrap({ flags: OS }), bench),
    fsync: () => throughput(bench.wrap(), bench),
  });
  report.ratio("Calls a second, 64 in flight, `os`", os.rate, baseline.rate, "/s", { atLeast: 0.4 });
  report.ratio("The same with a client that batches its writes", batched.rate, batchedBaseline.rate, "/s", {
    atLeast: 0.2,
  });
  report.ratio("Calls a second, 64 in flight, `fsync`", fsync.rate, baseline.rate, "/s", { atLeast: 0.18 });
  report.value("Peak memory of `wrap` under that load", Math.max(os.memory, fsync.memory), "MiB", { atMost: 90 });
}

export async function benchSizes(bench: Workbench, report: Report): Promise<void> {
  const echo = (program: Program, mebibytes: number): Promise<{ ms: number; memory: number }> =>
    drive(program, async (driver) => {
      await driver.roundTrips(10);
      const ms = await driver.time(callLine(0, { user_id: "u", text: "x".repeat(mebibytes * 2 ** 20) }));
      // The next call's row follows the large result's.
      await driver.roundTrips(1);
      return { ms, memory: driver.peakMemory };
    });
  const { small, large, pipedSmall, pipedLarge } = await interleave({
    small: () => echo(bench.wrap({ flags: OS }), 5),
    large: () => echo(bench.wrap({ flags: OS }), 50),
    pipedSmall: () => echo(BASELINE, 5),
    pipedLarge: () => echo(BASELINE, 50),
  });
  report.ratio("Round trip of a 50 MiB call and reply, beside 5 MiB", large.ms, small.ms, "ms", { atMost: 10 });
  report.ratio("The same through the baseline", pipedLarge.ms, pipedSmall.ms, "ms");
  report.value("Peak memory with that 50 MiB call and reply", large.memory, "MiB", { atMost: 300 });
}
