import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DIST, ROOT } from "../bun.ts";
import { readBuild } from "./compile.ts";
import { run } from "./run.ts";
import { archiveName, binaryFolder, binaryName, type Target } from "./targets.ts";

const PAGE = join(ROOT, "docs", "releasing.md");
const MARKED = /(?<=<!-- release:check -->\n)[^]*(?=<!-- \/release:check -->)/;

export function sizeText(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A Markdown table of each target's sizes, and of what is known of how it runs. */
export function targetTable(evidence: ReadonlyMap<Target, string>): string {
  const rows = [...evidence].map(([target, known]) => [
    `\`${target.name}\``,
    readBuild(binaryFolder(target)).mode,
    sizeText(statSync(join(DIST, archiveName(target))).size),
    sizeText(statSync(join(binaryFolder(target), binaryName(target))).size),
    known,
  ]);
  const head = [["Target", "Mode", "Archive", "Binary", "Checked"], ["---", "---", "--:", "--:", "---"]];
  return [...head, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** Puts a report between the marks in the page on releasing. */
export function writeToDocs(report: string): void {
  const page = readFileSync(PAGE, "utf8");
  if (!MARKED.test(page)) throw new Error(`Cannot update ${PAGE}: its release:check marks are gone`);
  writeFileSync(PAGE, page.replace(MARKED, () => `\n${report}\n\n`));
  run([Deno.execPath(), "fmt", "--quiet", PAGE], { cwd: ROOT });
}
