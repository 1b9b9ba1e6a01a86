import type { Command, Flag } from "../../../src/cli/command.ts";

export interface Word {
  readonly word: string;
  readonly help: string;
}

export interface Option extends Word {
  /** What follows the flag: nothing, one of `choices`, a path, or text that no shell can guess. */
  readonly takes: "nothing" | "choice" | "file" | "folder" | "text";
  readonly choices: readonly string[];
  readonly multiple: boolean;
}

/** A command as a shell needs to know it. */
export interface Outline extends Word {
  readonly options: readonly Option[];
  readonly subcommands: readonly string[];
  /** Whether an operand may be a file. */
  readonly files: boolean;
}

export const TOP_FLAGS: readonly Word[] = [
  { word: "--help", help: "List the commands" },
  { word: "--version", help: "Print the version" },
];

const FILE = /\b(FILE|LOG)\b/;

function takes({ value, choices }: Flag): Option["takes"] {
  if (value === undefined) return "nothing";
  if (choices) return "choice";
  return value === "DIR" ? "folder" : FILE.test(value) ? "file" : "text";
}

/** The scripts hold these words without quotes. */
function plain(word: string): string {
  if (/^[\w.-]+$/.test(word)) return word;
  throw new Error(`Cannot write completions: a shell would not take ${JSON.stringify(word)} as one word`);
}

export function outline(command: Command): Outline {
  const flags: Record<string, Flag> = { ...command.flags, help: { help: "Show this help" } };
  return {
    word: plain(command.name),
    help: command.summary,
    options: Object.entries(flags).map(([name, flag]) => ({
      word: plain(`--${name}`),
      help: flag.help,
      takes: takes(flag),
      choices: flag.choices?.map(plain) ?? [],
      multiple: flag.multiple ?? false,
    })),
    subcommands: command.subcommands?.map(plain) ?? [],
    files: Boolean(command.operands) && command.usage.some((form) => FILE.test(form.replace(/--\S+ \S+/g, ""))),
  };
}
