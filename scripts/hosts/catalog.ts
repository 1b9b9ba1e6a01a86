import { readdirSync } from "node:fs";
import type { Driver } from "./driver.ts";
import type { Workspace } from "./workspace.ts";

/** The default export of a file in scenarios/. */
export interface Scenario {
  /** The drivers' file names, without `.ts`. By default a scenario runs for every host. */
  readonly hosts?: readonly string[];
  run(workspace: Workspace): Promise<void>;
}

/** The default export of each file in a folder, by the file's name. */
async function loadFolder<T>(name: string): Promise<Map<string, T>> {
  const folder = new URL(`${name}/`, import.meta.url);
  const modules = new Map<string, T>();
  for (const file of readdirSync(folder).filter((each) => each.endsWith(".ts")).sort()) {
    modules.set(file.replace(/\.ts$/, ""), (await import(new URL(file, folder).href)).default);
  }
  return modules;
}

export const loadDrivers = (): Promise<Map<string, Driver>> => loadFolder("drivers");
export const loadScenarios = (): Promise<Map<string, Scenario>> => loadFolder("scenarios");
