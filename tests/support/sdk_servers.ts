// Servers made with the official SDKs. Each has the tools `steps` (progress), `wait` (until it is cancelled), `confirm`
// (elicitation) and `allowed`, and notes in `seen` what happened to it.
import { randomUUID } from "node:crypto";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import * as v2 from "@modelcontextprotocol/server";
import { z } from "zod";
import { listen } from "./http_mock.ts";

const text = (text) => ({ content: [{ type: "text", text }] });
const QUESTION = { message: "Sure?", requestedSchema: { type: "object", properties: { word: { type: "string" } } } };

async function steps(notify, progressToken) {
  for (const progress of [1, 2, 3]) {
    await notify({ method: "notifications/progress", params: { progressToken, progress } });
  }
  return text("done");
}

function wait(signal, seen) {
  seen.push("waiting");
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(text(`${seen.push("cancelled")}`))));
}

function firstGeneration(seen) {
  const server = new McpServer({ name: "v1", version: "1" });
  server.registerTool("allowed", { inputSchema: { host: z.string() } }, ({ host }) => text(host));
  server.registerTool("steps", {}, ({ sendNotification, _meta }) => steps(sendNotification, _meta.progressToken));
  server.registerTool("wait", {}, ({ signal }) => wait(signal, seen));
  server.registerTool("confirm", {}, async ({ requestId }) => {
    return text((await server.server.elicitInput(QUESTION, { relatedRequestId: requestId })).content.word);
  });
  server.registerTool("poll", {}, async ({ closeSSEStream }) => {
    closeSSEStream();
    await new Promise((resolve) => setTimeout(resolve, 20));
    return text("resumed");
  });
  return server;
}

export async function v1Streamable() {
  const [seen, transports] = [[], new Map()];
  const server = await listen(async ({ request, response, message, rpc, headers }) => {
    let transport = transports.get(headers["mcp-session-id"]);
    if (rpc === "initialize") {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        eventStore: new InMemoryEventStore(),
        retryInterval: 200,
        onsessioninitialized: (id) => transports.set(id, transport),
        onsessionclosed: () => seen.push("deleted"),
      });
      await firstGeneration(seen).connect(transport);
    }
    if (transport) await transport.handleRequest(request, response, message);
    else response.writeHead(404).end();
  });
  return Object.assign(server, { seen, transports });
}

export async function v1Sse() {
  const [seen, transports] = [[], new Map()];
  const server = await listen(async ({ request, response, message, method, url }) => {
    if (method === "GET") {
      const transport = new SSEServerTransport("/messages", response);
      transports.set(`/messages?sessionId=${transport.sessionId}`, transport);
      await firstGeneration(seen).connect(transport);
    } else if (transports.has(url)) await transports.get(url).handlePostMessage(request, response, message);
    else response.writeHead(404).end();
  });
  return Object.assign(server, { seen });
}

/** Speaks 2026-07-28 alone. It wants the argument `host` repeated in a header. */
export function v2Stateless() {
  const seen = [];
  const { fetch } = v2.createMcpHandler(() => {
    const server = new v2.McpServer({ name: "v2", version: "1" });
    const inputSchema = z.object({ host: z.string().meta({ "x-mcp-header": "Host" }) });
    server.registerTool("allowed", { inputSchema }, ({ host }) => text(host));
    server.registerTool("steps", {}, ({ mcpReq }) => steps(mcpReq.notify, mcpReq._meta.progressToken));
    server.registerTool("wait", {}, ({ mcpReq }) => wait(mcpReq.signal, seen));
    server.registerTool("confirm", {}, ({ mcpReq }) => {
      const answer = v2.acceptedContent(mcpReq.inputResponses, "sure");
      return answer
        ? text(answer.word)
        : v2.inputRequired({ inputRequests: { sure: v2.inputRequired.elicit(QUESTION) } });
    });
    return server;
  }, { legacy: "reject" });
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => fetch(request));
  return { url: `http://127.0.0.1:${server.addr.port}/mcp`, seen, [Symbol.asyncDispose]: () => server.shutdown() };
}
