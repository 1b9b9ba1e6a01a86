import picomatch from "picomatch";

const OPTIONS = { dot: true, contains: true, posix: true, fastpaths: false, literalBrackets: false } as const;
/** An escaped character, a class such as `[a-z]` or `[[:digit:]]`, or any one character. */
const TOKEN = /\\.|\[[!^]?\]?(?:\[:[a-z]{1,8}:\]|[^\]]){0,64}\]|./gs;
const BRACE_TOKEN = /\\.|[{},]/gs;

export const WILDCARD = /[*?[]/;

/**
 * Compiles a glob for one name, with `*`, `?` and classes. The test takes time in proportion to the name's length times
 * the glob's, however many stars it has: what lies between two stars is matched at its first place, and never again.
 */
export function compileWildcards(glob: string): RegExp {
  const pieces = [""];
  for (const [token] of glob.matchAll(TOKEN)) {
    if (token === "*") pieces.push("");
    else pieces[pieces.length - 1] += sourceOf(token);
  }
  const first = pieces.shift(), last = pieces.pop();
  const middle = pieces.filter((piece) => piece !== "").map((piece, at) => `(?=(.*?${piece}))(?:\\${at + 1})`);
  return new RegExp(`^${first}${middle.join("")}${last === undefined ? "" : `.*${last}`}$`, "s");
}

function sourceOf(token: string): string {
  if (token === "?") return "(?:[\\ud800-\\udbff].|[^\\ud800-\\udbff])";
  if (token.length > 2) return `(?:${picomatch.makeRe(token, OPTIONS).source})`;
  return token.slice(-1).replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
}

/** The globs that `a{b,c}` stands for. Undefined if there are more than `limit`. */
export function expandBraces(glob: string, limit: number): string[] | undefined {
  const done: string[] = [], pending = [glob];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const choices = expandOneGroup(next, limit);
    if (choices) pending.push(...choices.reverse());
    else done.push(next);
    if (done.length + pending.length > limit) return undefined;
  }
  return done;
}

/** Expands the first group to close that has a comma, into at most `limit + 1` globs. */
function expandOneGroup(glob: string, limit: number): string[] | undefined {
  const open: number[][] = [];
  for (const { 0: token, index } of glob.matchAll(BRACE_TOKEN)) {
    if (token === "{") open.push([index]);
    if (token === ",") open.at(-1)?.push(index);
    const marks = token === "}" ? open.pop() : undefined;
    if (!marks || marks.length < 2) continue;
    const head = glob.slice(0, marks[0]), tail = glob.slice(index + 1);
    return marks.slice(0, limit + 1).map((mark, at) => head + glob.slice(mark + 1, marks[at + 1] ?? index) + tail);
  }
  return undefined;
}
