import type { Json } from "../std/json.ts";
import { causeOf } from "../std/text.ts";
import { Document } from "./syntax/document.ts";
import type { Syntax } from "./syntax/syntax.ts";

export type System = "linux" | "darwin" | "windows";

/** Read-only access to this computer's files and variables. */
export interface Machine {
  readonly system: System;
  readonly userFolder: string;
  readonly workingFolder: string;
  /** An empty variable counts as unset. */
  variable(name: string): string | undefined;
  /** Joins paths as `path.resolve` does. */
  resolve(...parts: string[]): string;
  /** Where a system-wide path, such as one under /etc, is to be read. */
  systemPath(path: string): string;
  /** A file's text, or undefined if there is no such file. An error's message is the cause alone, without the path. */
  read(path: string): string | undefined;
  /** The names in a folder, sorted. A missing folder has none. */
  list(folder: string): string[];
  /** The path with symbolic links resolved. Undefined if it does not exist. */
  realPath(path: string): string | undefined;
  /** The file that a program's bare name leads to on the PATH. */
  findProgram(name: string): string | undefined;
}

export interface Problem {
  readonly file: string;
  readonly cause: string;
}

/** The value of a file that is there, but cannot be read or parsed. */
export const UNREADABLE: Json = Object.freeze({});

/** Reads and caches the files that the proxy never edits, and collects those that do not parse in `problems`. */
export class Reader {
  readonly machine: Machine;
  readonly problems: Problem[] = [];
  readonly #values = new Map<string, Json | undefined>();

  constructor(machine: Machine) {
    this.machine = machine;
  }

  /** Undefined if there is no such file. */
  value(file: string, syntax: Syntax): Json | undefined {
    if (this.#values.has(file)) return this.#values.get(file);
    let value: Json | undefined;
    try {
      const text = this.machine.read(file);
      value = text === undefined ? undefined : new Document(syntax, text).get([]);
    } catch (error) {
      this.problems.push({ file, cause: causeOf(error) });
      value = UNREADABLE;
    }
    this.#values.set(file, value);
    return value;
  }
}

/** Expands a leading `~`, as the proxy does in its `--home`. */
export function expandTilde(machine: Machine, path: string): string {
  return /^~(?:$|[\\/])/.test(path) ? machine.resolve(machine.userFolder, `.${path.slice(1)}`) : path;
}

/** Whether `path` is `folder` or lies below it. Both are resolved paths. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || (path.startsWith(folder) && /[\\/]/.test(folder.slice(-1) + path[folder.length]));
}

/** Where desktop programs keep their settings. */
export function settingsFolder(machine: Machine): string {
  const { system, userFolder } = machine;
  if (system === "darwin") return machine.resolve(userFolder, "Library", "Application Support");
  if (system === "windows") return machine.variable("APPDATA") ?? machine.resolve(userFolder, "AppData", "Roaming");
  return xdgFolder(machine);
}

export function xdgFolder(machine: Machine): string {
  return machine.variable("XDG_CONFIG_HOME") ?? machine.resolve(machine.userFolder, ".config");
}
