import process from "node:process";
import { createInterface } from "node:readline/promises";
import { isatty } from "node:tty";
import { printError } from "./terminal.ts";

/** Whether a person is there to answer. */
export function isInteractive(): boolean {
  return isatty(0) && isatty(2);
}

/** The next line that the user types. Undefined at the end of the input. */
export async function readAnswer(): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return value?.trim();
}

/** Asks a question that is answered yes by default. The end of the input is a no. */
export async function confirm(question: string): Promise<boolean> {
  printError(`${question} [Y/n] `);
  return /^(?:y|yes)?$/i.test(await readAnswer() ?? "no");
}
