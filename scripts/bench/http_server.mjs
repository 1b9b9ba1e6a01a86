// An instant MCP server over Streamable HTTP on loopback. It answers in an event stream, as the official SDKs do, and
// prints its URL.
import { createServer } from "node:http";

function resultOf({ method, params }) {
  if (method !== "initialize") return { content: [{ type: "text", text: JSON.stringify(params?.arguments ?? {}) }] };
  return {
    protocolVersion: params.protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "1" },
  };
}

const server = createServer((request, response) => {
  let body = "";
  request.setEncoding("utf8").on("data", (chunk) => body += chunk).on("end", () => {
    if (request.url !== "/mcp") return response.writeHead(404).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(body);
    if (message.id === undefined) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": "bench" });
    response.end(`data: ${JSON.stringify({ jsonrpc: "2.0", id: message.id, result: resultOf(message) })}\n\n`);
  });
}).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/mcp`));
