import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scanText } from "../../src/secrets/find.ts";
import { scanJson } from "../../src/secrets/scan.ts";
import { madeUpSecrets } from "../../tests/support/made_up_secrets.ts";
import { DIST, ROOT } from "../bun.ts";
import { compile, readBuild } from "../release/compile.ts";
import { binaryName, hostTarget } from "../release/targets.ts";
import type { Report } from "./report.ts";
import type { Probe, Timed } from "./scan_probe.ts";
import type { Workbench } from "./workbench.ts";

/** The scanner is timed on every fifth file, which is about 20 MB. */
const TIMED_SHARE = 5;

export async function benchSecrets(bench: Workbench, report: Report): Promise<void> {
  const samples = Map.groupBy(madeUpSecrets(), ([kind]) => kind);
  const found = [...samples].filter(([kind, all]) =>
    all.every(([, ...text]) => scanJson(text.join("")).kinds[0] === kind)
  );
  report.value(`Kinds of made-up secret found, of ${samples.size}`, found.length, "kinds", { atLeast: 25 });

  const texts = textFiles(join(ROOT, "node_modules"));
  const megabytes = Math.round(texts.reduce((sum, text) => sum + text.length, 0) / 1e6);
  const scans = texts.map((text) => scanText(text));
  const findings = scans.flatMap(({ findings }) => findings);
  report.value(`Findings in node_modules: ${texts.length} text files, ${megabytes} MB`, findings.length, "findings");
  for (const [kind, all] of Map.groupBy(findings, ({ kind }) => kind)) {
    report.value(`Of those, ${kind}`, all.length, "findings");
  }
  report.value("Files there with invisible characters", scans.filter(({ invisible }) => invisible).length, "files");

  const prose = readFileSync(join(ROOT, "README.md"), "utf8");
  const probe = await runProbe(bench, [prose, ...texts.filter((_, at) => at % TIMED_SHARE === 0)]);
  report.value("Scanning those files", probe.textBytes / probe.text, "MB/s", { atLeast: 200 });
  report.value("Scanning a result of 1 KiB", probe.kibibyte, "µs");
  reportHostile(report, "Scanning hostile text", probe.hostileText);
  reportHostile(report, "Finding paths in hostile arguments", probe.hostilePaths);
}

function textFiles(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name)).sort()
    .flatMap((path) => {
      const bytes = readFileSync(path);
      return bytes.includes(0) ? [] : [bytes.toString()];
    });
}

async function runProbe(bench: Workbench, texts: readonly string[]): Promise<Probe> {
  const folder = bench.path("probe"), input = bench.path("json");
  await compile(hostTarget(), folder, readBuild(DIST).mode, "scripts/bench/scan_probe.ts");
  writeFileSync(input, JSON.stringify(texts));
  return JSON.parse(execFileSync(join(folder, binaryName(hostTarget())), [input], { encoding: "utf8" }));
}

/** Quadratic work would take eight times as long for each byte of the larger text. */
function reportHostile(report: Report, measure: string, all: readonly Timed[]): void {
  const [slowest] = all.toSorted((a, b) => b.large - a.large);
  if (!slowest) throw new Error("The probe timed no hostile input");
  report.value(`${measure}, slowest of ${all.length}`, slowest.bytes / slowest.large, "MB/s");
  report.ratio("Its time for each byte, at eight times the size", slowest.large, slowest.small, "µs", { atMost: 2 });
}
