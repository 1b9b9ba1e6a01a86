import { joinPath, type SplitPath, splitPath } from "./normal_form.ts";
import { compileWildcards, WILDCARD } from "./wildcards.ts";

/** The files of the machine on which a call runs. Paths are absolute, with `/` as their separator. */
export interface Files {
  /** A link's target, true for any other file or folder, and false if nothing can be reached there. */
  lookUp(path: string): string | boolean;
  /** The names in a folder. Empty if there is no such folder, and undefined if it cannot be read. */
  list(folder: string): readonly string[] | undefined;
}

interface Listing {
  readonly names: readonly string[];
  readonly comparable: ReadonlySet<string>;
  /** False for a folder that cannot be read, whose files may still be reached by name. */
  readonly isComplete: boolean;
}

/** More than Linux, macOS or Windows follows in one path. */
const MAX_LINKS = 64;
/** After this many lookups in one folder, listing it once is cheaper than asking for each name. */
const LOOKUPS_BEFORE_LISTING = 64;
const NOT_ASCII = /[\u0080-\uffff]/;

const inFolder = (folder: string, name: string): string => folder.endsWith("/") ? folder + name : `${folder}/${name}`;
const comparable = (name: string): string => name.normalize("NFC").toLowerCase();

/** Looks at files on behalf of one call, and asks nothing twice. `spend` is told of each system call, and may throw. */
export class FileWalker {
  readonly #files: Files;
  readonly #spend: (calls: number) => void;
  readonly #found = new Map<string, string | boolean>();
  readonly #lookups = new Map<string, number>();
  readonly #listings = new Map<string, Listing>();

  constructor(files: Files, spend: (calls: number) => void) {
    this.#files = files;
    this.#spend = spend;
  }

  /**
   * Follows `names` from the folder `start` as the system would. Gives the path as it reads after each link, so that a
   * link to a link named `.env` is seen, and a link to a file that does not exist yet.
   */
  follow(start: SplitPath, names: readonly string[]): { forms: SplitPath[]; exists: boolean } {
    const forms: SplitPath[] = [], pending = names.toReversed();
    let root = start.root, reached = [...start.names];
    for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
      if (name === "..") {
        reached.pop();
        continue;
      }
      const folder = joinPath({ root, names: reached });
      const spelling = this.#spellingIn(folder, name);
      const found = this.#lookUp(folder, spelling);
      if (found === true) reached.push(spelling);
      else if (found === false || forms.length >= MAX_LINKS) {
        if (forms.length > 0) forms.push({ root, names: [...reached, name, ...pending.reverse()] });
        return { forms, exists: false };
      } else {
        const target = splitPath(found.replace(/^\\\\\?\\/, "").replaceAll("\\", "/"));
        if (target.root !== "") [root, reached] = [target.root, []];
        pending.push(...target.names.toReversed());
        this.#spend(Math.ceil(pending.length / 64));
        forms.push({ root, names: [...reached, ...pending.toReversed()] });
      }
    }
    if (forms.length > 0) forms.push({ root, names: reached });
    return { forms, exists: true };
  }

  /** The paths to which a shell would expand one with wildcards. As there, a wildcard does not match a leading dot. */
  expand({ root, names }: SplitPath): SplitPath[] {
    let paths: string[][] = [[]];
    for (const name of names) {
      if (paths.length === 0) break;
      this.#spend(Math.ceil(paths.length / 16));
      if (!WILDCARD.test(name)) {
        for (const path of paths) path.push(name);
        continue;
      }
      const pattern = compileWildcards(name);
      paths = paths.flatMap((path) => {
        const entries = this.#list(joinPath({ root, names: path })).names;
        this.#spend(Math.ceil(entries.length / 64));
        return entries.filter((entry) => (name.startsWith(".") || !entry.startsWith(".")) && pattern.test(entry))
          .map((entry) => [...path, entry]);
      });
    }
    return paths.map((path) => ({ root, names: path }));
  }

  /** Some servers fall back to a name's other Unicode form, where the file system does not. */
  #spellingIn(folder: string, name: string): string {
    if (!NOT_ASCII.test(name)) return name;
    return [name, name.normalize("NFC"), name.normalize("NFD")].find((form) => this.#lookUp(folder, form)) ?? name;
  }

  #lookUp(folder: string, name: string): string | boolean {
    const path = inFolder(folder, name);
    let found = this.#found.get(path);
    if (found !== undefined) return found;
    const lookups = (this.#lookups.get(folder) ?? 0) + 1;
    this.#lookups.set(folder, lookups);
    if (lookups > LOOKUPS_BEFORE_LISTING && !name.includes("~")) {
      const { comparable: listed, isComplete } = this.#list(folder);
      if (isComplete && !listed.has(comparable(name))) return false;
    }
    this.#spend(1);
    this.#found.set(path, found = this.#files.lookUp(path));
    return found;
  }

  #list(folder: string): Listing {
    let listing = this.#listings.get(folder);
    if (!listing) {
      this.#spend(1);
      const names = this.#files.list(folder);
      listing = { names: names ?? [], comparable: new Set(names?.map(comparable)), isComplete: names !== undefined };
      this.#listings.set(folder, listing);
    }
    return listing;
  }
}
