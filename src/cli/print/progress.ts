import process from "node:process";
import { printError } from "../terminal.ts";

const WIDTH = 30;
const REDRAW_MS = 100;

/** Passes chunks through, and draws a bar on stderr meanwhile if that is a terminal. */
export async function* withProgress(chunks: AsyncIterable<Uint8Array>, total: number): AsyncGenerator<Uint8Array> {
  const shown = process.stderr.isTTY && total > 0;
  let done = 0;
  let drawnAt = -Infinity;
  try {
    for await (const chunk of chunks) {
      done += chunk.length;
      if (shown && performance.now() - drawnAt >= REDRAW_MS) {
        drawnAt = performance.now();
        const share = Math.min(1, done / total);
        printError(`\r[${"#".repeat(share * WIDTH).padEnd(WIDTH, "-")}] ${Math.floor(share * 100)}%`);
      }
      yield chunk;
    }
  } finally {
    if (shown) printError(`\r${" ".repeat(WIDTH + 8)}\r`);
  }
}
