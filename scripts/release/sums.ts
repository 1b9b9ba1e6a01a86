import { hash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const SUMS_FILE = "SHA256SUMS";

/** The SHA-256 of each file, by its name. */
export type Sums = ReadonlyMap<string, string>;

export function sumOf(path: string): string {
  return hash("sha256", readFileSync(path), "hex");
}

/** Writes the sums of these files beside them, as `sha256sum` does. */
export function writeSums(folder: string, names: readonly string[]): Sums {
  const sums = new Map(names.toSorted().map((name) => [name, sumOf(join(folder, name))]));
  writeFileSync(join(folder, SUMS_FILE), [...sums].map(([name, sum]) => `${sum}  ${name}\n`).join(""));
  return sums;
}

export function readSums(folder: string): Sums {
  const lines = readFileSync(join(folder, SUMS_FILE), "utf8").trimEnd().split("\n");
  return new Map(lines.map((line) => [line.slice(66), line.slice(0, 64)]));
}
