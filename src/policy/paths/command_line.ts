/** A simple command's words, with quotes removed, and the here-documents that it is given. */
export interface SimpleCommand {
  readonly words: string[];
  readonly hereDocuments: string[];
  /** The words that have a wildcard or a brace outside quotes, and which a shell therefore expands. */
  readonly patterns: Set<string>;
  /** The command that gets this one's output, through a pipe or a substitution. It comes later in the list. */
  reader?: SimpleCommand;
}

interface Frame {
  command: SimpleCommand;
  word: string | undefined;
  isPattern: boolean;
  inQuotes: boolean;
  /** What ends the substitution or subshell that this frame is. */
  readonly closer: string;
}

const PLAIN = /[^\s"'`\\$;&|<>()#]+/y;
const EXPANDED = /[*?[{]/;
const QUOTED_PLAIN = /[^"`\\$]+/y;
const HERE_DOCUMENT = /<<-?[ \t]*(\\|["']?)([A-Za-z_][\w.-]{0,63})["']?/y;
const C_ESCAPE = /\\(?:x([\da-f]{1,2})|u([\da-f]{1,4})|([0-7]{1,3})|(.))/gis;

/**
 * Cuts a command line into simple commands as a POSIX shell would, in one pass. A redirection's target is a word, and a
 * substitution's commands are commands. It never fails: an open quote runs to the end. Without `escapes` a backslash is
 * an ordinary character, as on Windows.
 */
export function splitCommandLine(line: string, escapes: boolean): SimpleCommand[] {
  const commands: SimpleCommand[] = [], outer: Frame[] = [];
  const awaited: { delimiter: string; expands: boolean; command: SimpleCommand }[] = [];
  const newFrame = (closer: string): Frame => ({
    command: newCommand(),
    word: undefined,
    isPattern: false,
    inQuotes: false,
    closer,
  });
  let frame = newFrame(""), at = 0;
  const append = (text: string, length = text.length): void => {
    frame.word = (frame.word ?? "") + text;
    at += length;
  };
  const endWord = (): void => {
    if (frame.word) frame.command.words.push(frame.word);
    if (frame.word && frame.isPattern) frame.command.patterns.add(frame.word);
    frame.word = undefined;
    frame.isPattern = false;
  };
  const endCommand = (isPiped = false): void => {
    endWord();
    if (frame.command.words.length === 0) return;
    const ended = frame.command;
    commands.push(ended);
    frame.command = newCommand();
    ended.reader = isPiped ? frame.command : outer.at(-1)?.command;
  };
  const sticky = (pattern: RegExp): RegExpExecArray | null => (pattern.lastIndex = at, pattern.exec(line));
  while (at < line.length) {
    const plain = sticky(frame.inQuotes ? QUOTED_PLAIN : PLAIN)?.[0];
    const character = line[at] ?? "", next = line[at + 1] ?? "";
    if (plain) {
      frame.isPattern ||= !frame.inQuotes && EXPANDED.test(plain);
      append(plain);
    } else if (character === "\\") {
      if (!escapes || (frame.inQuotes && !'"`\\$\n'.includes(next))) append(character);
      else append(next === "\n" ? "" : next, 2);
    } else if (character === '"') {
      frame.inQuotes = !frame.inQuotes;
      append("", 1);
    } else if (character === frame.closer && !frame.inQuotes) {
      endCommand();
      frame = outer.pop() ?? frame;
      at++;
    } else if (character === "`" || character === "(" || (character === "$" && next === "(")) {
      if (character === "(") endWord();
      outer.push(frame);
      frame = newFrame(character === "`" ? "`" : ")");
      at += character === "$" ? 2 : 1;
    } else if (character === "$" && !frame.inQuotes && next === "'") {
      let end = at + 2;
      while (end < line.length && line[end] !== "'") end += line[end] === "\\" ? 2 : 1;
      append(unescapeC(line.slice(at + 2, end)), end + 1 - at);
    } else if (character === "$") append(next === '"' && !frame.inQuotes ? "" : character, 1);
    else if (character === "'") {
      const end = endOf(line, "'", at + 1);
      append(line.slice(at + 1, end), end + 1 - at);
    } else if (character === "#") {
      if (frame.word === undefined) at = endOf(line, "\n", at);
      else append(character);
    } else {
      const here = character === "<" && line[at - 1] !== "<" ? sticky(HERE_DOCUMENT) : null;
      if (here) awaited.push({ delimiter: here[2] ?? "", expands: here[1] === "", command: frame.command });
      if (";&|)\n".includes(character)) endCommand(character === "|" && next !== "|");
      else endWord();
      at += here?.[0].length ?? 1;
      for (const { delimiter, expands, command } of character === "\n" ? awaited.splice(0) : []) {
        const { body, end } = readHereDocument(line, at, delimiter);
        command.hereDocuments.push(body);
        // The shell runs the substitutions in a here-document whose delimiter has no quotes.
        if (expands) {
          for (const [run] of body.matchAll(/\$\([^()]*|`[^`]*`/g)) commands.push(newCommand(["eval", run]));
        }
        at = end;
      }
    }
  }
  for (let open: Frame | undefined = frame; open; open = outer.pop()) {
    frame = open;
    endCommand();
  }
  return commands;
}

export function newCommand(words: string[] = []): SimpleCommand {
  return { words, hereDocuments: [], patterns: new Set() };
}

function endOf(line: string, character: string, from: number): number {
  const end = line.indexOf(character, from);
  return end < 0 ? line.length : end;
}

function readHereDocument(line: string, from: number, delimiter: string): { body: string; end: number } {
  for (let at = from; at < line.length;) {
    const end = endOf(line, "\n", at);
    if (line.slice(at, end).trim() === delimiter) return { body: line.slice(from, at), end: end + 1 };
    at = end + 1;
  }
  return { body: line.slice(from), end: line.length };
}

function unescapeC(text: string): string {
  return text.replace(C_ESCAPE, (_, byte, unit, octal, other) => {
    if (other !== undefined) return other === "n" ? "\n" : other === "t" ? "\t" : other;
    return String.fromCharCode(octal === undefined ? parseInt(byte ?? unit, 16) : parseInt(octal, 8));
  });
}
