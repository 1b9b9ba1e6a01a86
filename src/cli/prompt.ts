import process from "node:process";
import { createInterface } from "node:readline/promises";
import { isatty } from "node:tty";
import { flushOutput } from "./terminal.ts";

/** Whether a person is there to answer. */
export function isInteractive(): boolean {
  return isatty(0) && isatty(2);
}

/** Asks a question that is answered yes by default. The end of the input is a no. */
export async function confirm(question: string): Promise<boolean> {
  await flushOutput();
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => terminal.once("close", () => resolve("no")));
  const answer = await Promise.race([terminal.question(`${question} [Y/n] `), ended]);
  terminal.close();
  return /^(?:y|yes)?$/i.test(answer.trim());
}
