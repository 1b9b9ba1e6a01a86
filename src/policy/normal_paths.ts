import { isList, isObject, type Json, type JsonObject } from "../bytes/json.ts";

/** The choices on which the servers' normal forms of one path differ. */
interface Style {
  /** Python's `normpath` drops a final separator, and Node's `normalize` keeps it. */
  readonly keepEnd: boolean;
  /** Windows takes `/` for `\`. A path that holds a `/` is judged with each, since a rule may be written with either. */
  readonly keepSlashes: boolean;
}

const STYLES: readonly Style[] = [false, true].flatMap((keepSlashes) =>
  [false, true].map((keepEnd) => ({ keepEnd, keepSlashes }))
);

const ABSOLUTE = /^(?:[A-Za-z]:|~)?[\\/]/;
/** `\\?\C:\a` and `\\.\C:\a` name `C:\a`, and `\\?\UNC\host\share` names `\\host\share`. */
const DEVICE_PREFIX = /^[\\/][\\/?][?.][\\/](?:(?=[A-Za-z]:)|(UNC[\\/]))/i;
const WINDOWS_ROOT = /^(?:[A-Za-z]:|~|\\\\[^\\]+\\(?!\.\.?(?:\\|$))[^\\]+|)/;

/**
 * The ways in which a server may read these arguments, other than as written: with each absolute path among their
 * values and keys, at any depth, in normal form. Empty if every path is in normal form already. Links are not followed.
 */
export function withNormalPaths(args: JsonObject): JsonObject[] {
  const forms = new Map<string, readonly string[]>();
  collect(args, forms);
  if (forms.size === 0) return [];
  const all = [...forms.values()];
  return STYLES.flatMap((_, style) => {
    const repeats = (earlier: number): boolean => all.every((form) => form[earlier] === form[style]);
    if ([...STYLES.keys()].slice(0, style).some(repeats)) return [];
    return [rewriteObject(args, (text) => forms.get(text)?.[style] ?? text)];
  });
}

/** Notes the normal form, in each style, of every path that is not in normal form. */
function collect(value: Json | undefined, forms: Map<string, readonly string[]>): void {
  if (isList(value)) { for (const item of value) collect(item, forms); }
  else if (isObject(value)) {
    for (const key of Object.keys(value)) {
      collect(key, forms);
      collect(value[key], forms);
    }
  } else if (typeof value === "string" && ABSOLUTE.test(value) && !forms.has(value)) {
    const normal = normalForms(value);
    if (normal.some((form) => form !== value)) forms.set(value, normal);
  }
}

function rewrite(value: Json | undefined, normal: (text: string) => string): Json {
  if (typeof value === "string") return normal(value);
  if (isList(value)) return value.map((item) => rewrite(item, normal));
  return isObject(value) ? rewriteObject(value, normal) : value ?? null;
}

/** Keys that name one file become one key with a list of their values, so that none is hidden from a rule. */
function rewriteObject(object: JsonObject, normal: (text: string) => string): JsonObject {
  const groups = Map.groupBy(Object.keys(object), normal);
  return Object.fromEntries([...groups].map(([name, keys]) => {
    const values = keys.map((key) => object[key] ?? null);
    return [name, rewrite(keys.length === 1 ? values[0] : values, normal)];
  }));
}

/** One for each of `STYLES`. */
function normalForms(path: string): string[] {
  const posix = /^~?\//.test(path) ? posixForm(path) : undefined;
  // A path with no drive is a Windows path too if it holds a backslash, which POSIX takes for part of a name.
  const windows = !posix || path.includes("\\") || DEVICE_PREFIX.test(path) ? windowsForm(path) : undefined;
  return STYLES.map(({ keepEnd, keepSlashes }) => {
    const slashed = keepSlashes && path.includes("/");
    const usePosix = posix !== undefined && (!windows || !keepSlashes);
    const separator = usePosix || slashed ? "/" : "\\";
    const form = usePosix ? posix : (windows ?? path).replaceAll("\\", separator);
    return keepEnd && /[\\/]\.{0,2}$/.test(path) && !form.endsWith(separator) ? form + separator : form;
  });
}

function posixForm(path: string): string {
  const root = path.startsWith("~") ? "~" : "";
  return `${root}/${resolveDots(path.slice(root.length).split("/"), root).join("/")}`;
}

function windowsForm(written: string): string {
  const path = written.replace(DEVICE_PREFIX, (_, unc) => unc ? "\\\\" : "").replaceAll("/", "\\");
  const root = WINDOWS_ROOT.exec(path)?.[0] ?? "";
  const names = resolveDots(path.slice(root.length).split("\\"), root).map(windowsName).filter((name) => name !== "");
  return root.startsWith("\\") && names.length === 0 ? root : `${root}\\${names.join("\\")}`;
}

/** Windows drops the dots and spaces that end a name, and `name::$DATA` is a stream of the file `name`. */
function windowsName(name: string): string {
  if (name === "..") return name;
  let end = name.includes(":") ? name.indexOf(":") : name.length;
  while (end > 0 && (name[end - 1] === "." || name[end - 1] === " ")) end--;
  return name.slice(0, end);
}

/** A `..` at the root stays at the root, but one that leaves the home folder is kept. */
function resolveDots(names: readonly string[], root: string): string[] {
  const resolved: string[] = [];
  for (const name of names) {
    if (name === "" || name === ".") continue;
    if (name !== ".." || (root === "~" && (resolved.at(-1) ?? "..") === "..")) resolved.push(name);
    else resolved.pop();
  }
  return resolved;
}
