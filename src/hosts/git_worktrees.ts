// Finds a repository's checkouts from git's own files, since `status` and the proxy start no other program.
import type { Machine } from "./machine.ts";

/** A folder and those above it, nearest first. */
export function foldersUpFrom(machine: Machine, folder: string): string[] {
  const parent = machine.resolve(folder, "..");
  return parent === folder ? [folder] : [folder, ...foldersUpFrom(machine, parent)];
}

/** The path that one of git's one-line files names. Undefined if `file` is missing, unreadable or a folder. */
function linkedPath(machine: Machine, file: string): string | undefined {
  try {
    const path = machine.read(file)?.replace(/^gitdir:/, "").trim();
    return path ? machine.realPath(machine.resolve(file, "..", path)) : undefined;
  } catch {
    return undefined;
  }
}

/** The main checkout, or the bare repository, to which a folder belongs. Undefined outside any repository. */
export function mainCheckout(machine: Machine, folder: string): string | undefined {
  const root = foldersUpFrom(machine, folder).find((each) => machine.realPath(machine.resolve(each, ".git")));
  const own = root && linkedPath(machine, machine.resolve(root, ".git"));
  const common = own && linkedPath(machine, machine.resolve(own, "commondir"));
  if (!common) return root;
  return /[\\/]\.git$/.test(common) ? machine.resolve(common, "..") : common;
}

/** The folders of a repository's linked worktrees that still exist. */
export function worktreesOf(machine: Machine, checkout: string): string[] {
  const records = machine.resolve(checkout, ".git", "worktrees");
  return machine.list(records).flatMap((id) => linkedPath(machine, machine.resolve(records, id, "gitdir")) ?? [])
    .map((link) => machine.resolve(link, ".."));
}
