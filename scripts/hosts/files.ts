import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

export function writeText(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

export function writeJson(file: string, value: unknown): void {
  writeText(file, `${JSON.stringify(value, null, 2)}\n`);
}

/** The values of a JSON Lines file. A missing file has none. */
export function readLines<T>(file: string): T[] {
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1).map((line) => JSON.parse(line)) : [];
}

/** Sets one key of a server's entry in a JSON config that has its servers under `list`. */
export function setJsonKey(file: string, server: string, key: string, value: string, list = "mcpServers"): void {
  const config: Record<string, Record<string, object>> = JSON.parse(readFileSync(file, "utf8"));
  writeJson(file, { ...config, [list]: { ...config[list], [server]: { ...config[list]?.[server], [key]: value } } });
}
