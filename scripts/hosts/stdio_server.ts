// The mock MCP server over stdio: `stdio_server.ts LABEL EXIT_DELAY_MS`. The variable LABEL_SUFFIX extends the label.
import process from "node:process";
import { createInterface } from "node:readline";
import { reply } from "./mcp_server.ts";

const [label, exitDelayMs] = process.argv.slice(2);
const exitLater = (): void => void setTimeout(() => process.exit(0), Number(exitDelayMs));

process.on("SIGINT", exitLater).on("SIGTERM", exitLater);
for await (const line of createInterface({ input: process.stdin })) {
  const answer = reply(`${label}${process.env.LABEL_SUFFIX ?? ""}`, JSON.parse(line));
  if (answer !== undefined) console.log(answer);
}
exitLater();
