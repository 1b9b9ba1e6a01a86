// An instant MCP server: it answers each request with the request's own arguments, in a write of its own.
import process from "node:process";

let pieces = [];
process.stdin.setEncoding("utf8").on("data", (chunk) => {
  pieces.push(chunk);
  if (!chunk.includes("\n")) return;
  const lines = pieces.join("").split("\n");
  pieces = [lines.pop()];
  lines.forEach(answer);
});

function answer(line) {
  const { id, params } = JSON.parse(line);
  const result = { content: [{ type: "text", text: JSON.stringify(params?.arguments ?? {}) }] };
  if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result })}\n`);
}
