import { isList, isObject, type Json, type JsonObject } from "../std/json.ts";

/** Three ways to read a path (POSIX, and Windows with either separator), each without and with a final separator. */
const STYLES = [0, 1, 2, 3, 4, 5];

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
  const differ = (a: number, b: number): boolean => all.some((form) => form[a] !== form[b]);
  return STYLES.filter((style) => STYLES.slice(0, style).every((earlier) => differ(earlier, style)))
    .map((style) => rewriteObject(args, (text) => forms.get(text)?.[style] ?? text));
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

/** One form for each of `STYLES`. Where a style does not apply to the path, another's form stands in for it. */
function normalForms(path: string): string[] {
  // Python's `normpath` drops a final separator, and Node's `normalize` keeps it.
  const isFolder = /[\\/]\.{0,2}$/.test(path.slice(-3));
  const endings = (form: string, separator: string): string[] => [
    form,
    isFolder && !form.endsWith(separator) ? form + separator : form,
  ];
  const posix = /^~?\//.test(path) ? endings(posixForm(path), "/") : undefined;
  if (posix && !path.includes("\\") && !path.startsWith("//")) return [...posix, ...posix, ...posix];
  const form = windowsForm(path);
  const windows = endings(form, "\\");
  // Windows takes "/" for "\", and a rule may be written with either.
  const slashed = path.includes("/") ? endings(form.replaceAll("\\", "/"), "/") : windows;
  return [...posix ?? windows, ...windows, ...slashed];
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
