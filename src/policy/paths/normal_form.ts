import { foldCase } from "../../std/json.ts";

/** A path cut into names. `root` is `/`, a drive such as `C:/`, or empty for a relative path. */
export interface SplitPath {
  readonly root: string;
  readonly names: readonly string[];
}

/** No file system takes a name of more than 255 characters, which is at most this many when they are decomposed. */
export const MAX_NAME = 1024;

const NOT_ASCII = /[\u0080-\uffff]/;
/** macOS's older file system skips these when it compares names. */
const IGNORED = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
const DRIVE = /^[A-Za-z]:(?:\/|$)/;

/** Cuts a path whose separator is `/`. `..` is kept, since its meaning depends on links. */
export function splitPath(path: string): SplitPath {
  const root = path.startsWith("/") ? "/" : DRIVE.test(path) ? `${path.slice(0, 2)}/` : "";
  return { root, names: path.slice(root.length).split("/").filter((name) => name !== "" && name !== ".") };
}

export function joinPath({ root, names }: SplitPath): string {
  return root + names.join("/");
}

/** Resolves `..` by text alone. At the root it stays at the root, and at the start of a relative path it is kept. */
export function withoutDots(path: SplitPath): SplitPath {
  if (!path.names.includes("..")) return path;
  const names: string[] = [];
  for (const name of path.names) {
    if (name !== ".." || (path.root === "" && (names.at(-1) ?? "..") === "..")) names.push(name);
    else names.pop();
  }
  return { root: path.root, names };
}

/** One spelling for all that differ only by case or Unicode form. Long runs of combining marks take quadratic time. */
export function foldPath(path: string): string {
  if (!NOT_ASCII.test(path)) return path.toLowerCase();
  return foldCase(path.replace(IGNORED, "").normalize("NFKD")).replaceAll("ς", "σ").normalize("NFC");
}
