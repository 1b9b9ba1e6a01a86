// A server on the official v2 SDK, which speaks 2026-07-28. Its one tool asks for confirmation before it acts.
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const CONFIRMATION = z.object({ confirm: z.boolean() });

serveStdio(() => {
  const server = new McpServer({ name: "modern", version: "1" });
  server.registerTool("allowed", { inputSchema: z.object({ host: z.string() }) }, ({ host }, { mcpReq }) => {
    if (acceptedContent(mcpReq.inputResponses, "sure", CONFIRMATION)?.confirm) {
      return { content: [{ type: "text", text: `isolated ${host}` }] };
    }
    const sure = inputRequired.elicit({ message: `Isolate ${host}?`, requestedSchema: CONFIRMATION });
    return inputRequired({ inputRequests: { sure } });
  });
  return server;
});
