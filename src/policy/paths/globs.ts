import { BoundedMap } from "../../std/bounded_map.ts";
import { quote } from "../../std/text.ts";
import { foldPath, MAX_NAME } from "./normal_form.ts";
import { compileWildcards, expandBraces, WILDCARD } from "./wildcards.ts";

/** One name of a glob: a literal, a name with wildcards, or `ANY_NAMES`. */
type Step = string | RegExp | typeof ANY_NAMES;

const ANY_NAMES = Symbol("**");
const MAX_CHOICES = 256;
const HOME = /^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[\\/]|$)/;
const ROOTED = /^(?:\/|[a-z]:(?:\/|$))/i;
/** `*` or `*.json` could be any file, so a wildcard in a call counts only after two plain characters, as in `.e*`. */
const AIMED_WILDCARD = /^[^*?[]{2,}[*?[]|^\.[?[]/;
const TYPED_GLOBS = new BoundedMap<string, RegExp>(64);

/** A text as a glob that matches it alone. Backslashes separate a Windows path's names, so classes do the escaping. */
export function escapeGlob(text: string): string {
  return text.replace(/[*?[{},(]/g, "[$&]");
}

/**
 * Compiles a rule's `paths` into a test for what `pathsIn` gives. A glob that starts at no root matches at any depth, and
 * `folder/**` matches the folder too. With `realPath`, a glob also covers the place to which its fixed start is linked.
 * Throws on a glob that cannot mean what its writer wants.
 */
export function compileGlobs(
  globs: readonly string[],
  userHome: string,
  realPath?: (path: string) => string,
): (path: string) => boolean {
  const written = globs.flatMap((glob) => expandGlob(glob, userHome));
  const all = new Set([...written, ...realPath ? written.map((glob) => linkedGlob(glob, realPath)) : []]);
  const compiled = [...all].map((glob) => {
    // Most paths are ruled out by lacking the glob's last run of plain characters.
    const plain = foldPath(glob).replace(/\[.*\]/s, "*").match(/[\w.-]*[\w-]/g)?.at(-1) ?? "";
    return { steps: stepsOf(glob), plain };
  });
  return (path) => {
    const isTyped = path.includes("*") || path.includes("?") || path.includes("[");
    for (const { steps, plain } of compiled) {
      if ((isTyped || path.includes(plain)) && matches(steps, namesOf(path))) return true;
    }
    return false;
  };
}

/** Compiles a `SERVER/TOOL` glob. Case counts, and a wildcard also matches a slash or a leading dot in either name. */
export function compileNameGlob(glob: string): (name: string) => boolean {
  const patterns = choicesOf(glob).map(compileWildcards);
  return (name) => patterns.some((pattern) => pattern.test(name));
}

function choicesOf(glob: string): string[] {
  if (glob.startsWith("!") || /[!@+]\(.*\|.*\)/.test(glob)) {
    throw new Error(`${quote(glob)} is not a glob that a rule can use: there are only *, **, ?, [a-z] and {a,b}`);
  }
  // Within a class, a brace or a comma is an ordinary character.
  const choices = expandBraces(glob.replace(/\[([{},])\]/g, "\\$1"), MAX_CHOICES);
  if (!choices) throw new Error(`${quote(glob)} has more than ${MAX_CHOICES} alternatives`);
  return choices;
}

/** A path glob's alternatives, each with `/` as its separator and the user's home written out. */
function expandGlob(glob: string, userHome: string): string[] {
  if (glob.trim() === "") throw new Error("a glob cannot be empty");
  return choicesOf(glob.replaceAll("\\", "/")).map((choice) => {
    const whole = choice.replace(HOME, () => escapeGlob(userHome.replaceAll("\\", "/")));
    if (/^(?:~[\w.-]+\/|\$\{?[A-Z_]+\}?\/|%\w+%)/.test(whole)) {
      throw new Error(`${quote(glob)} starts with a variable or another user's home; only ~ is expanded`);
    }
    if (whole.split("/").includes("..")) throw new Error(`${quote(glob)} has a "..": write the path without it`);
    return whole.endsWith("/") ? `${whole}**` : whole;
  });
}

/** The folder or file that an expanded glob names before its first wildcard, and the rest. Undefined if it has no root. */
function fixedStart(glob: string): { path: string; rest: string[] } | undefined {
  if (!ROOTED.test(glob)) return undefined;
  const names = glob.split("/"), literals = names.map(literalOf);
  const end = literals.includes(undefined) ? literals.indexOf(undefined) : names.length;
  return { path: literals.slice(0, end).join("/") + (end === 1 ? "/" : ""), rest: names.slice(end) };
}

function linkedGlob(glob: string, realPath: (path: string) => string): string {
  const start = fixedStart(glob);
  return start ? [escapeGlob(realPath(start.path).replaceAll("\\", "/")), ...start.rest].join("/") : glob;
}

/** The one name that a glob's name matches. Undefined if it has a wildcard. */
function literalOf(name: string): string | undefined {
  const escaped = /\[([*?[{},(])\]|\\(.)/g;
  return WILDCARD.test(name.replace(escaped, "")) ? undefined : name.replace(escaped, "$1$2");
}

function stepsOf(glob: string): Step[] {
  const names = foldPath(glob).split("/").filter((name) => name !== "" && name !== ".");
  const steps = names.map((name): Step => name === "**" ? ANY_NAMES : literalOf(name) ?? compileWildcards(name));
  return glob.startsWith("/") ? ["", ...steps] : ROOTED.test(glob) ? steps : [ANY_NAMES, ...steps];
}

/** A path's names, of which the first is empty if it starts at `/`. */
function namesOf(path: string): string[] {
  return (path.endsWith("/") ? path.slice(0, -1) : path).split("/");
}

/** On a mismatch only the latest `**` takes one more name, so the time is at most steps times names. */
function matches(steps: readonly Step[], names: readonly string[]): boolean {
  let step = 0, name = 0, retryStep = -1, retryName = 0;
  while (name < names.length) {
    const wanted = steps[step];
    if (wanted === ANY_NAMES) [retryStep, retryName] = [++step, name];
    else if (wanted !== undefined && matchesName(wanted, names[name] ?? "")) [step, name] = [step + 1, name + 1];
    else if (retryStep < 0) return false;
    else [step, name] = [retryStep, ++retryName];
  }
  return steps.slice(step).every((rest) => rest === ANY_NAMES);
}

function matchesName(wanted: string | RegExp, name: string): boolean {
  if (typeof wanted !== "string") return wanted.test(name);
  if (wanted === name) return true;
  if (name[0] !== wanted[0] || name.length > MAX_NAME || !AIMED_WILDCARD.test(name)) return false;
  const typed = TYPED_GLOBS.get(name) ?? compileWildcards(name);
  TYPED_GLOBS.set(name, typed);
  return typed.test(wanted);
}
