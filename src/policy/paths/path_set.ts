import { count } from "../../std/text.ts";
import { type Files, FileWalker } from "./links.ts";
import { foldPath, joinPath, MAX_NAME, type SplitPath, splitPath, withoutDots } from "./normal_form.ts";
import { WILDCARD } from "./wildcards.ts";

/** Where a call runs. */
export interface PathContext {
  readonly userHome: string;
  /** The absolute folders from which a relative path may start. A linked one is listed both as written and resolved. */
  readonly bases: readonly string[];
  /** Absent for a remote server, whose links cannot be seen. */
  readonly files?: Files;
}

/** The arguments are past a limit, so no `paths` rule can tell whether it applies, and the call must be refused. */
export class PathLimitError extends Error {
  constructor(limit: number, noun: string) {
    super(`checking the paths in its arguments would take more than ${count(limit, noun)}`);
  }
}

/** The longest path that Windows takes, which is far more than other systems do. */
const MAX_PATH = 32_767;
const MAX_PATHS = 500_000;
const MAX_CHARACTERS = 128_000_000;
const MAX_LOOKUPS = 50_000;
const MAX_BASES = 256;
const MAX_LATEST_BASES = 32;

/** Collects the files that one call may name, in normal form, within fixed limits of work. */
export class PathSet {
  readonly paths = new Set<string>();
  readonly #bases = new Map<string, SplitPath>();
  readonly #walker: FileWalker | undefined;
  readonly #firstBases: readonly SplitPath[];
  /** Where the last few changes of folder may have led, whether or not each lasted. */
  #latestBases: readonly SplitPath[] = [];
  #lookups = 0;
  #tried = 0;
  #characters = 0;

  constructor({ bases, files }: PathContext) {
    for (const base of bases) this.#bases.set(base, splitPath(base.replaceAll("\\", "/")));
    this.#firstBases = [...this.#bases.values()];
    this.#walker = files && new FileWalker(files, (calls) => {
      if ((this.#lookups += calls) > MAX_LOOKUPS) throw new PathLimitError(MAX_LOOKUPS, "file lookup");
    });
  }

  /** Counts one text that is read or made against the limits. */
  spend(characters: number): void {
    if (++this.#tried > MAX_PATHS) throw new PathLimitError(MAX_PATHS, "path");
    if ((this.#characters += characters) > MAX_CHARACTERS) throw new PathLimitError(MAX_CHARACTERS, "character");
  }

  /** Adds a name that is in no known folder. */
  addName(name: string): void {
    this.#keep({ root: "", names: [name] });
  }

  /** Adds a path from each base, and where its links lead. With `ifExists`, only where there is such a file or link. */
  add(written: string, ifExists = false): void {
    this.spend(written.length);
    const path = splitPath(written);
    if (path.root === "" && !ifExists && this.#bases.size === 0) this.#keep(path);
    for (const start of this.#startsOf(path)) {
      for (const form of this.#formsOf(start, path.names, ifExists)) this.#keep(form);
    }
  }

  /** Adds the files to which a shell would expand a path with wildcards. */
  addExpansions(written: string): void {
    if (!this.#walker || written.length > MAX_PATH || !WILDCARD.test(written)) return;
    const path = splitPath(written);
    if (!canExist(path)) return;
    for (const start of this.#startsOf(path)) {
      for (const found of this.#walker.expand(below(start, path.names))) this.add(joinPath(found));
    }
  }

  /** Lets later relative paths start from this folder too. A relative one starts from the first bases or the latest. */
  addBase(written: string): void {
    const path = splitPath(written);
    const from = (starts: readonly SplitPath[]): SplitPath[] =>
      starts.flatMap((start) => this.#formsOf(start, path.names, false)).map(withoutDots);
    const added = from(path.root === "" ? this.#firstBases : this.#startsOf(path));
    // Without a base, `cd a` still makes `b` the path `a/b`.
    if (path.root === "" && this.#firstBases.length === 0) added.push({ root: "", names: [] }, withoutDots(path));
    for (const base of added) this.#bases.set(joinPath(base), base);
    if (this.#bases.size > MAX_BASES) throw new PathLimitError(MAX_BASES, "working folder");
    const chained = path.root === "" ? from(this.#latestBases) : [];
    this.#latestBases = [...added, ...chained, ...this.#latestBases].slice(0, MAX_LATEST_BASES);
  }

  #startsOf({ root }: SplitPath): SplitPath[] {
    return root === "" ? [...new Set([...this.#bases.values(), ...this.#latestBases])] : [{ root, names: [] }];
  }

  #formsOf(start: SplitPath, names: readonly string[], ifExists: boolean): readonly SplitPath[] {
    this.spend(names.length);
    const whole = below(start, names), normal = withoutDots(whole);
    if (!this.#walker || start.root === "") return ifExists || !canExist(normal) ? [] : [normal];
    // The system resolves `link/..` after following the link, and many servers before.
    const walks = canExist(whole) ? [this.#walker.follow(start, names)] : [];
    if (normal !== whole && canExist(normal)) walks.push(this.#walker.follow({ ...normal, names: [] }, normal.names));
    if (walks.length === 0 || (ifExists && !walks.some(({ exists, forms }) => exists || forms.length > 0))) return [];
    return [normal, ...walks.flatMap(({ forms }) => forms)];
  }

  #keep(path: SplitPath): void {
    const normal = withoutDots(path);
    if (!canExist(normal)) return;
    const text = joinPath(normal);
    this.spend(text.length);
    if (text !== "") this.paths.add(foldPath(text));
  }
}

function below(start: SplitPath, names: readonly string[]): SplitPath {
  return { root: start.root, names: start.names.concat(names) };
}

function canExist({ names }: SplitPath): boolean {
  let length = 0;
  for (const name of names) if (name.length > MAX_NAME || (length += name.length + 1) > MAX_PATH) return false;
  return true;
}
