// A stdio MCP server that does what each call's arguments say. With MOCK_RECEIVED set, it first appends every byte
// that it gets to that file. With MOCK_TOOLS set, it lists the tools in that JSON file. It never answers the method
// that MOCK_SILENT names.
//
// Arguments: `delay` (ms), `silent` (never answer), `result` or `error` (answer with this), `raw` (write this text
// first), `exit` (exit with this status). Without any, the answer echoes the arguments.
import { appendFileSync, readFileSync } from "node:fs";
import process from "node:process";

const { MOCK_RECEIVED, MOCK_TOOLS, MOCK_SILENT } = process.env;
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

function call(id, args) {
  if (args.raw) process.stdout.write(args.raw);
  if (args.exit !== undefined) return process.stdout.write("", () => process.exit(args.exit));
  if (args.silent) return;
  if (args.error) return send({ id, error: args.error });
  send({ id, result: args.result ?? { content: [{ type: "text", text: JSON.stringify(args) }] } });
}

function handle({ id, method, params }) {
  if (id === undefined || method === undefined || method === MOCK_SILENT) return;
  if (method === "initialize") {
    const { protocolVersion } = params;
    return send({
      id,
      result: { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "mock", version: "1" } },
    });
  }
  if (method === "tools/list") {
    return send({ id, result: { tools: MOCK_TOOLS ? JSON.parse(readFileSync(MOCK_TOOLS, "utf8")) : [] } });
  }
  const args = params?.arguments ?? {};
  if (args.delay) setTimeout(() => call(id, args), args.delay);
  else call(id, args);
}

let pieces = [];
process.stdin.setEncoding("utf8").on("data", (chunk) => {
  if (MOCK_RECEIVED) appendFileSync(MOCK_RECEIVED, chunk);
  pieces.push(chunk);
  if (!chunk.includes("\n")) return;
  const lines = pieces.join("").split("\n");
  pieces = [lines.pop()];
  for (const line of lines) [JSON.parse(line)].flat().forEach(handle);
});
