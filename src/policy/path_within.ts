import { foldCase } from "../std/json.ts";

const WINDOWS_ROOT = /^(?:[A-Za-z]:[\\/]|\\\\[^\\/?.][^\\/]*[\\/][^\\/]+)/;
/** Windows drops a final dot or space, reads a colon as a stream, and expands `PROGRA~1`. */
const WINDOWS_ALIAS = /[. ]$|:|~\d/;
const MAX_NAME = 1024;

/**
 * Whether `path` is `folder` or lies under it, judged by text alone: `.` and `..` are resolved, and links are not. Throws
 * if the answer would depend on the server, so that both an `allow` rule and a `deny` rule refuse the call.
 */
export function within(path: string, folder: string): boolean {
  const windows = WINDOWS_ROOT.test(folder);
  const inner = resolve(path, windows);
  const outer = resolve(folder, windows);
  if ((inner.root === "") !== (outer.root === "")) {
    throw new Error("within() cannot compare a relative path with an absolute one");
  }
  if (inner.names[0] === ".." || outer.names[0] === "..") {
    throw new Error("within() cannot follow a relative path above its start");
  }
  const holds = (same: (a: string, b: string) => boolean): boolean =>
    same(inner.root, outer.root) && outer.names.every((name, at) => same(inner.names[at] ?? "", name));
  if (holds(windows ? (a, b) => asciiLower(a) === asciiLower(b) : (a, b) => a === b)) return true;
  if (holds((a, b) => foldName(a) === foldName(b))) {
    throw new Error("within() found a path that differs from the folder only by case or Unicode form");
  }
  return false;
}

function resolve(path: string, windows: boolean): { root: string; names: string[] } {
  const root = windows ? WINDOWS_ROOT.exec(path)?.[0] : path.startsWith("/") ? "/" : "";
  // A server may expand "~" or a variable, take a URL, trim white space and quotes, or stop at a NUL.
  const unsure = /^(?:[~$%\s"']|[A-Za-z][\w+.-]*:(?<!^.:)|$)|\0|\s$/.test(path) || (!windows && /\\|^.:/.test(path));
  if (root === undefined || unsure) {
    throw new Error("within() cannot tell which file a server would take this path for");
  }
  const names: string[] = [];
  for (const name of path.slice(root.length).split(windows ? /[\\/]/ : "/")) {
    if (name === "" || name === ".") continue;
    if (name !== ".." && windows && WINDOWS_ALIAS.test(name)) {
      throw new Error("within() found a name that Windows may take for another");
    }
    if (name !== ".." || (root === "" && (names.at(-1) ?? "..") === "..")) names.push(name);
    else names.pop();
  }
  return { root: root.replaceAll("\\", "/"), names };
}

function asciiLower(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

function foldName(name: string): string {
  // Normalising a long run of combining marks takes quadratic time.
  if (name.length > MAX_NAME) throw new Error("within() found a name that is too long for any file system");
  return foldCase(name.normalize("NFKD"));
}
