import process from "node:process";
import { printable } from "../bytes/text.ts";
import { NAME } from "../version.ts";

/** Past this much unread text on stderr, warnings are dropped rather than kept in memory. */
const MAX_UNREAD = 1024 * 1024;

const used = new Set<NodeJS.WriteStream>();

/** A reader that has gone, as `head` does, is no failure of ours. */
function quiet(stream: NodeJS.WriteStream): NodeJS.WriteStream {
  if (!used.has(stream)) used.add(stream.on("error", () => undefined));
  return stream;
}

/** Writes a line to stdout. The caller has made any outside text printable. */
export function print(line: string): void {
  quiet(process.stdout).write(`${line}\n`);
}

/** Writes text to stdout and waits until it is taken. False once the reader has gone. */
export function emit(text: string): Promise<boolean> {
  return new Promise((resolve) => quiet(process.stdout).write(text, (error) => resolve(!error)));
}

/** Writes to stderr as it is. */
export function printError(text: string): void {
  if (process.stderr.writableLength < MAX_UNREAD) quiet(process.stderr).write(text);
}

/** Writes to stderr under our name, since a host mixes it with the server's own output. */
export function warn(message: string): void {
  printError(message.split("\n").map((line) => `${NAME}: ${printable(line)}\n`).join(""));
}

/** Resolves once all that was printed has left. An earlier exit would cut piped output short. */
export async function flushOutput(): Promise<void> {
  await Promise.all([...used].map((stream) => new Promise((resolve) => stream.write("", resolve))));
}
