import { existsSync, lstatSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { variable } from "../os/env.ts";
import { errorCode, systemCause } from "../os/errors.ts";
import { createPrivateFile, readSmallFile } from "../os/files.ts";
import { nodeHashing } from "../os/hashing.ts";
import { LOCAL_FILES, realPath } from "../os/real_path.ts";
import { MAX_DOCUMENT } from "../policy/document.ts";
import type { PathContext } from "../policy/paths/candidates.ts";
import type { PolicyFile, RuleFile } from "../policy/policy.ts";
import { Failure } from "../std/errors.ts";
import { NAME } from "../version.ts";
import { expandTilde, type Home } from "./home.ts";

const ADMIN_FOLDERS: Readonly<Record<string, string>> = {
  darwin: "/Library/Application Support/warlog",
  win32: "C:\\ProgramData\\warlog",
};

/** The path of the `policy.yml` in a folder, if there is one. Throws where a file may be meant that would be missed. */
function policyIn(folder: string): string | undefined {
  const exists = (path: string): boolean => {
    try {
      // A link that leads nowhere counts, and then fails to be read.
      return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
    } catch (error) {
      if (errorCode(error) === "ENOTDIR") return false;
      throw new Failure(`Cannot read ${path}: ${systemCause(error)}`);
    }
  };
  const [path, misnamed] = [join(folder, "policy.yml"), join(folder, "policy.yaml")];
  if (exists(path)) return path;
  if (exists(misnamed)) throw new Failure(`Cannot use ${misnamed}: its name must be policy.yml`);
  return undefined;
}

/** The path of a policy file, if it exists. No variable hides an administrator's file that is in its usual place. */
export function findPolicyFile(source: RuleFile, home: Home | undefined): string | undefined {
  if (source === "home") return home && policyIn(home.path);
  const folder = ADMIN_FOLDERS[process.platform] ?? "/etc/warlog";
  const root = variable("WARLOG_SYSTEM_ROOT");
  return policyIn(folder) ?? (root === undefined ? undefined : policyIn(resolve(root, folder.replace(/^(C:)?./, ""))));
}

/** Notes that the home's policy file is in force. Every hook comes here, and making a file costs a flush. */
export function markPolicyUsed(home: Home): void {
  if (existsSync(home.policyMark)) return;
  try {
    createPrivateFile(home.policyMark, "");
  } catch {
    // A home may be read-only to this user. The next start tries again.
  }
}

/** Throws if the home's policy file was in force once, and is not among `files`. A home of version 0.1.0 never had one. */
export function checkPolicyKept(home: Home | undefined, files: readonly PolicyFile[]): void {
  if (!home || files.some(({ source }) => source === "home") || !existsSync(home.policyMark)) return;
  throw new Failure(`Cannot use the home ${home.path}: its policy.yml is gone`, {
    hint: `put it back, or run "${NAME} init --policy"; for no rules, write only "version: 1" into it`,
  });
}

export async function readPolicyFile(path: string, source: RuleFile): Promise<PolicyFile> {
  return await parsePolicyFile(readSmallFile(path, MAX_DOCUMENT), path, source);
}

export async function parsePolicyFile(bytes: Uint8Array, path: string, source: RuleFile): Promise<PolicyFile> {
  const { loadPolicyFile } = await import("../policy/policy_file.ts");
  const origin = {
    source,
    path,
    userHome: homedir(),
    realPath,
    resolve: (named: string): string => resolve(dirname(path), expandTilde(named)),
  };
  return await loadPolicyFile(bytes, origin, nodeHashing);
}

/** The administrator's file and the home's, as far as they exist. `inPlaceOfHomes` is read in place of the home's. */
export async function readPolicyFiles(home: Home | undefined, inPlaceOfHomes?: string): Promise<PolicyFile[]> {
  const files: PolicyFile[] = [];
  for (const source of ["admin", "home"] as const) {
    const path = (source === "home" ? inPlaceOfHomes : undefined) ?? findPolicyFile(source, home);
    if (path !== undefined) files.push(await readPolicyFile(path, source));
  }
  return files;
}

/**
 * Where a server on this machine would look for the paths in a call. It may read a relative path from the working
 * folder, or from any folder among the `words` of its command line.
 */
export function localPaths(words: readonly string[] = [], cwd: string = process.cwd()): PathContext {
  const isFolder = (path: string): boolean => {
    try {
      return statSync(path).isDirectory();
    } catch {
      return false;
    }
  };
  const folders = words.map((word) => resolve(cwd, expandTilde(word))).filter(isFolder);
  return {
    userHome: homedir(),
    bases: [...new Set([cwd, ...folders].flatMap((path) => [path, realPath(path)]))],
    files: LOCAL_FILES,
  };
}

/** The same for a server elsewhere, whose folders and links we cannot see. */
export function remotePaths(): PathContext {
  return { userHome: homedir(), bases: [] };
}
