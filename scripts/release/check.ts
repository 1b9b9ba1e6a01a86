import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { causeOf } from "../../src/std/text.ts";
import { DIST } from "../bun.ts";
import { checkArchive, MissingProgram, unpack } from "./check/archive.ts";
import { checkClone, checkReproducible } from "./check/clone.ts";
import { EMULATIONS } from "./check/emulated.ts";
import { checkNpm } from "./check/npm.ts";
import { targetTable, writeToDocs } from "./report.ts";
import { task, temporaryFolder } from "./run.ts";
import { readSums, SUMS_FILE } from "./sums.ts";
import { archiveName, hostTarget, type Target, TARGETS } from "./targets.ts";

const STEPS: readonly string[] = ["archive", "emulated", "npm", "clone", "reproducible"];
const HELP = `Usage: deno task release:check [STEP...] [--write-docs]

  STEP          ${STEPS.join(", ")}. All by default
  --write-docs  Put the sizes and results in docs/releasing.md`;

/** What a check showed, or nothing if it failed. The later ones run either way. */
async function attempt(name: string, check: () => Promise<string> | string, optional = false): Promise<string[]> {
  try {
    const shown = await check();
    console.log(`ok       ${name}: ${shown}`);
    return [shown];
  } catch (error) {
    const skipped = optional && error instanceof MissingProgram;
    console.log(`${skipped ? "skipped" : "FAILED "}  ${name}: ${causeOf(error)}`);
    if (!skipped) Deno.exitCode = 1;
    return [];
  }
}

async function runTarget(target: Target, steps: readonly string[]): Promise<string> {
  const shown: string[] = [];
  if (steps.includes("archive") && target === hostTarget()) {
    shown.push(...await attempt(target.name, () => checkArchive(DIST)));
  }
  const emulate = steps.includes("emulated") && hostTarget().name === "linux-x64";
  for (const { how, audit } of EMULATIONS.filter((entry) => emulate && entry.target === target)) {
    using folder = temporaryFolder();
    const check = async (): Promise<string> => {
      await audit(unpack(target, DIST, folder.path), folder.path);
      return `Run ${how}`;
    };
    shown.push(...await attempt(target.name, check, true));
  }
  return shown.join(". ") || "Only built";
}

await task(async () => {
  const options = { "write-docs": { type: "boolean" }, "help": { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ args: Deno.args, options, allowPositionals: true });
  if (values.help) return console.log(HELP);
  if (positionals.some((step) => !STEPS.includes(step))) throw new Error(HELP);
  if (!existsSync(join(DIST, SUMS_FILE))) throw new Error('Cannot check: there is no release; run "deno task release"');
  const steps = positionals.length > 0 ? positionals : STEPS;
  const sums = readSums(DIST);
  const targets = TARGETS.filter((target) => sums.has(archiveName(target)));
  if (steps.includes("archive") && !targets.includes(hostTarget())) {
    throw new Error(`Cannot check: the release has no archive for ${hostTarget().name}`);
  }
  if (values["write-docs"] && (steps !== STEPS || targets.length < TARGETS.length)) {
    throw new Error("Cannot use --write-docs without every step and target");
  }

  const evidence = new Map<Target, string>();
  for (const target of targets) evidence.set(target, await runTarget(target, steps));
  const others = {
    npm: (): Promise<string> => checkNpm(DIST),
    clone: checkClone,
    reproducible: (): string => checkReproducible(DIST, targets),
  };
  const shown: string[] = [];
  for (const [step, check] of Object.entries(others)) {
    if (steps.includes(step)) shown.push(...await attempt(step, check));
  }
  if (!values["write-docs"]) return;
  if (Deno.exitCode !== 0) throw new Error("The docs were left as they are, since a check failed.");
  writeToDocs(`${targetTable(evidence)}\n\n${shown.map((line) => `- ${line}.`).join("\n")}`);
});
