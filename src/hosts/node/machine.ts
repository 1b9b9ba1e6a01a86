import { readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import process from "node:process";
import type { Machine } from "../machine.ts";
import { readConfig } from "./config_file.ts";

const PROGRAM_ENDINGS: readonly string[] = process.platform === "win32" ? [".exe", ".cmd"] : [""];

export function realPath(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}

/** This computer. With `systemRoot`, system-wide files such as those in /etc are read below that folder. */
export function thisMachine(systemRoot: string | undefined): Machine {
  return {
    system: process.platform === "win32" ? "windows" : process.platform === "darwin" ? "darwin" : "linux",
    userFolder: homedir(),
    workingFolder: process.cwd(),
    variable: (name) => process.env[name] || undefined,
    resolve,
    systemPath: (path) => systemRoot === undefined ? path : join(resolve(systemRoot), path.replace(/^[A-Za-z]:/, "")),
    read: readConfig,
    list(folder): string[] {
      try {
        return readdirSync(folder).sort();
      } catch {
        return [];
      }
    },
    realPath,
    findProgram: (name) =>
      (process.env.PATH ?? "").split(delimiter).filter(isAbsolute)
        .flatMap((folder) => PROGRAM_ENDINGS.map((ending) => realPath(join(folder, name + ending)))).find(Boolean),
  };
}
