import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { NAME, VERSION } from "../../src/version.ts";
import { ROOT } from "../bun.ts";
import type { Package } from "./packages.ts";
import { bunVersion } from "./runtime.ts";
import { PARTS_OF_BUN, RUNTIME_PARTS } from "./runtime_parts.ts";

export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";

const RUNTIME_LICENSES: readonly string[] = ["MIT", "BSD-2-Clause", "BSD-3-Clause", "Apache-2.0", "LGPL-2.1"];

function section(title: string, ...paragraphs: readonly string[]): string {
  return [`${"=".repeat(80)}\n${title}\n${"=".repeat(80)}`, ...paragraphs].filter(Boolean).join("\n\n");
}

function standardText(id: string): string {
  const path = id === "Apache-2.0" ? join(ROOT, "LICENSE") : join(ROOT, "scripts", "release", "licenses", `${id}.txt`);
  if (!existsSync(path)) throw new Error(`Cannot write the notices: a bundled package needs the text ${path}`);
  return section(`The text of ${id}`, readFileSync(path, "utf8").trimEnd());
}

function runtimeSection(): string {
  const version = bunVersion();
  if (version !== PARTS_OF_BUN) {
    throw new Error(`Cannot write the notices: runtime_parts.ts describes Bun ${PARTS_OF_BUN}, not ${version}`);
  }
  return section(
    `Bun ${version} (MIT), the embedded runtime`,
    `Source: https://github.com/oven-sh/bun, tag bun-v${version}. Its LICENSE.md also\n` +
      "credits the sources of Bun's developer tools and polyfills, which this program does not call.",
    "Bun holds all or part of these libraries. Each is the copyright of its authors,\nwho are named at its address.",
    RUNTIME_PARTS.map(({ name, license, source }) => `  ${name} (${license})\n    ${source}`).join("\n"),
    "This software is based in part on the work of the Independent JPEG Group.",
    "WebKit's JavaScriptCore and tinycc are linked statically, under the LGPL. To use\n" +
      "changed versions, build Bun with them as its LICENSE.md describes, then run\n" +
      `"bun build --compile src/main.ts" with that Bun in the source of ${NAME}.`,
  );
}

/** The notices for a build that holds these packages. Where one has no licence file, the standard text stands in. */
export function notices(packages: readonly Package[], { runtime }: { readonly runtime: boolean }): string {
  const missing = packages.filter(({ texts }) => texts.length === 0)
    .flatMap(({ license }) => license.split(/[()]| AND | OR /).filter(Boolean));
  const sections = [
    `${NAME} ${VERSION} includes the software below.`,
    ...packages.map(({ name, version, license, texts, copyrights }) =>
      section(
        `${name} ${version} (${license})`,
        ...texts.length > 0 ? texts : [copyrights.join("\n"), "The licence's text is at the end of this file."],
      )
    ),
    ...runtime ? [runtimeSection()] : [],
    ...[...new Set([...runtime ? RUNTIME_LICENSES : [], ...missing])].map(standardText),
  ];
  return `${sections.join("\n\n")}\n`;
}
