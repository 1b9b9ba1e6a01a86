import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../bun.ts";

/** An npm package of which some code is in a build. */
export interface Package {
  readonly name: string;
  readonly version: string;
  /** An SPDX expression. */
  readonly license: string;
  /** Its licence and notice files. Some packages have none. */
  readonly texts: readonly string[];
  /** The copyright lines of its bundled files. */
  readonly copyrights: readonly string[];
  readonly dependencies: readonly string[];
}

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^((un)?licen[cs]e|copying|notice)/i;
const COPYRIGHT = /(?<=^[\s/*]*)Copyright (\(c\)|©|\d{4}).*/gim;

/** The packages that these bundled files come from, sorted. */
export function packagesOf(inputs: readonly string[]): Package[] {
  const paths = inputs.map((input) => input.replaceAll("\\", "/"));
  return [...Map.groupBy(paths, (path) => PACKAGE_FOLDER.exec(path)?.[0])]
    .flatMap(([folder, files]) => folder === undefined ? [] : [describe(folder, files)])
    .sort((a, b) => `${a.name} ${a.version}` < `${b.name} ${b.version}` ? -1 : 1);
}

function describe(folder: string, files: readonly string[]): Package {
  const read = (...path: string[]): string => readFileSync(join(ROOT, ...path), "utf8").replaceAll("\r\n", "\n");
  const { name, version, license, dependencies, peerDependencies } = JSON.parse(read(folder, "package.json"));
  if (typeof license !== "string") throw new Error(`Cannot bundle ${name}: its package.json names no licence`);
  const legal = readdirSync(join(ROOT, folder)).filter((file) => LEGAL_FILE.test(file)).sort();
  return {
    name,
    version,
    license,
    texts: legal.map((file) => read(folder, file).trim()),
    copyrights: [...new Set(files.flatMap((file) => read(file).match(COPYRIGHT) ?? []))].sort(),
    dependencies: Object.keys({ ...dependencies, ...peerDependencies }).sort(),
  };
}
