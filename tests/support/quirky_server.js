// A stdio server with the quirk that its argument names.
import process from "node:process";
import { createInterface } from "node:readline";
import { linesFor, QUIRKS } from "./quirks.js";

createInterface({ input: process.stdin }).on("line", (text) => {
  for (const line of linesFor(QUIRKS[process.argv[2]], JSON.parse(text))) {
    process.stdout.write(line);
    process.stdout.write("\n");
  }
});
