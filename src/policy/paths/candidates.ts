/**
 * Decides which files a call may name, for a rule's `paths`. This file walks the arguments, `roles.ts` tells paths from
 * prose, `command_line.ts` cuts commands into words, `spellings.ts` undoes the ways to write a path, `path_set.ts` and
 * `links.ts` resolve it, and `globs.ts` matches the outcome. All of it reads text: none of it is a sandbox.
 *
 * @module
 */
import { isList, isObject, type Json } from "../../std/json.ts";
import { newCommand, type SimpleCommand, splitCommandLine } from "./command_line.ts";
import { MAX_NAME } from "./normal_form.ts";
import { type PathContext, PathLimitError, PathSet } from "./path_set.ts";
import { type Language, languageOf, looksLikePath, type Role, roleOf, startsWithProgram } from "./roles.ts";
import { spellingsOf } from "./spellings.ts";
import { expandBraces } from "./wildcards.ts";

export { type PathContext, PathLimitError } from "./path_set.ts";

const WHITE_SPACE = /\s/;
const BARE_WORD = /^[\w-]*$/;
const PATCH_START = "*** Begin Patch";
const PATCHED_FILE = /^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;
const MESSAGE_FLAG = /^(?:-[a-z]?m|--(?:message|body|title|description|notes))(?:=|$)/;
const MAX_COMMAND_DEPTH = 8;
const MAX_ALTERNATIVES = 1024;
/** Longer text with white space is content, unless its argument's name says that it is a path. */
const MAX_DOUBTFUL = 4096;
const MAX_FOLDER_ARGUMENTS = 4;

/**
 * Every file that the arguments may name, in the form that `compileGlobs` matches. Throws a `PathLimitError` rather than
 * leave a string unread.
 */
export function pathsIn(args: Json | undefined, context: PathContext): string[] {
  const reader = new ArgumentReader(context);
  // A relative path may start from another argument, such as `cwd`.
  const folders = isObject(args) ? Object.keys(args).filter((key) => roleOf(key) === "folder") : [];
  for (const key of folders.slice(0, MAX_FOLDER_ARGUMENTS)) reader.enter(isObject(args) ? args[key] : undefined);
  reader.read(args, "unknown");
  return [...reader.found.paths];
}

class ArgumentReader {
  readonly found: PathSet;
  readonly #userHome: string;

  constructor(context: PathContext) {
    this.found = new PathSet(context);
    this.#userHome = context.userHome.replaceAll("\\", "/");
  }

  read(value: Json | undefined, role: Role): void {
    if (typeof value === "string") this.#readText(value, role);
    else if (isList(value)) {
      const words = role === "command" ? value.filter((item) => typeof item === "string") : [];
      this.#readWords(newCommand(words), 0, "other");
      // Past its first, each item is one word of a command; or else the list holds whole command lines.
      const isArgv = words.length > 1 && !WHITE_SPACE.test(words[0] ?? "");
      for (const item of value) if (!isArgv || typeof item !== "string") this.read(item, role);
    } else if (isObject(value)) {
      for (const key of Object.keys(value)) {
        const isParameter = role !== "path" && role !== "folder" && BARE_WORD.test(key);
        if (isParameter) this.found.addName(key);
        else this.#readText(key, role === "command" || role === "prose" ? "unknown" : role);
        this.read(value[key], roleOf(key));
      }
    }
  }

  enter(folder: Json | undefined): void {
    if (typeof folder !== "string" || folder.length > MAX_DOUBTFUL) return;
    const spellings = spellingsOf(folder, this.#userHome, true);
    for (const path of spellings) if (spellings.length === 1 || !/^[~$%]|\\/.test(path)) this.found.addBase(path);
  }

  #readText(text: string, role: Role): void {
    const isPatch = text.includes(PATCH_START);
    if (isPatch) { for (const [, name = ""] of text.matchAll(PATCHED_FILE)) this.#readPath(name, "path"); }
    // The lines of a patch are files' content.
    if (isPatch && text.startsWith(PATCH_START) && text.trimEnd().endsWith("*** End Patch")) return;
    if (role === "command" || (role === "unknown" && startsWithProgram(text))) this.#readCommandLine(text, 0, "shell");
    if (role !== "command" || !startsWithProgram(text)) this.#readPath(text, role);
  }

  #readPath(text: string, role: Role, expands = role === "path"): void {
    const hasSpace = WHITE_SPACE.test(text);
    if (hasSpace && role === "prose" && text.length > MAX_DOUBTFUL) return;
    if (hasSpace && !looksLikePath(text, role)) {
      if (text.length <= MAX_DOUBTFUL && text.includes("/")) this.found.add(text, true);
      return;
    }
    // Any word could be a file in the working folder. It is taken for one if it is, or if its role says so.
    if ((role === "prose" || role === "unknown") && BARE_WORD.test(text)) {
      this.found.addName(text);
      if (text !== "") this.found.add(text, true);
      return;
    }
    this.found.spend(text.length);
    for (const path of spellingsOf(text, this.#userHome, role === "prose")) {
      this.found.add(path);
      if (expands) this.found.addExpansions(path);
    }
  }

  #readCommandLine(line: string, depth: number, language: Language): void {
    if (depth > MAX_COMMAND_DEPTH) throw new PathLimitError(MAX_COMMAND_DEPTH, "nested command line");
    for (const escapes of line.includes("\\") ? [true, false] : [true]) {
      this.found.spend(line.length);
      const commands = splitCommandLine(line, escapes), inputs = inputLanguages(commands);
      for (const command of commands) {
        this.#readWords(command, depth, language);
        const input = inputs.get(command);
        if (input) { for (const code of command.hereDocuments) this.#readCommandLine(code, depth + 1, input); }
      }
    }
  }

  #readWords({ words, patterns }: SimpleCommand, depth: number, language: Language): void {
    let runs: Language | undefined, previous = "", changesFolder = false;
    for (const word of words) {
      const isMessage = !runs && WHITE_SPACE.test(word) && (MESSAGE_FLAG.test(previous) || MESSAGE_FLAG.test(word));
      const isCode = runs ? /[\s(<`;|]/.test(word) : !isMessage && startsWithProgram(word);
      if (isCode) this.#readCommandLine(word, depth + 1, runs ?? "shell");
      const expands = language === "shell" && patterns.has(word);
      for (const choice of expands ? alternativesOf(word) : [word]) {
        this.#readPath(choice, isMessage ? "prose" : WHITE_SPACE.test(choice) ? "unknown" : "command", expands);
      }
      const isFlag = word.startsWith("-");
      if ((changesFolder && !isFlag) || previous === "-C") this.enter(word);
      changesFolder = word === "cd" || word === "pushd" || (changesFolder && isFlag);
      if (runs !== "shell") runs = languageOf(word) ?? runs;
      previous = word;
    }
    if (changesFolder && words[0] === "cd") this.enter("~");
  }
}

/** For each command, the language in which its input is run as code, by itself or by a command that reads its output. */
function inputLanguages(commands: readonly SimpleCommand[]): Map<SimpleCommand, Language | undefined> {
  const found = new Map<SimpleCommand, Language | undefined>();
  if (commands.every(({ hereDocuments }) => hereDocuments.length === 0)) return found;
  for (const command of commands.toReversed()) {
    const languages = [...command.words.map(languageOf), command.reader && found.get(command.reader)];
    found.set(command, languages.includes("shell") ? "shell" : languages.find(Boolean));
  }
  return found;
}

/** What a shell makes of `a{b,c}`. JSON and code, which hold quotes or white space, are left whole. */
function alternativesOf(word: string): string[] {
  if (!word.includes("{") || word.length > MAX_NAME || /[\s"]/.test(word)) return [word];
  const alternatives = expandBraces(word, MAX_ALTERNATIVES);
  if (!alternatives) throw new PathLimitError(MAX_ALTERNATIVES, "brace alternative");
  return alternatives;
}
