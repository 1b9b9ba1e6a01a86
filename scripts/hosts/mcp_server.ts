// A mock MCP server of the 2025 protocol versions. Each tool answers with the server's label and its own name.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { StdioServer } from "./driver.ts";
import { readLines } from "./files.ts";
import { ROOT, SCRIPTS } from "./paths.ts";

const CALLS_FILE = `${ROOT}/calls.jsonl`;
/** `hang` never answers. The others differ only in what a mapping says of them. */
const TOOLS: readonly string[] = ["allowed", "denied", "pending", "held", "hang"];

export interface Message {
  readonly id?: string | number;
  readonly method?: string;
  readonly params?: { readonly name?: string; readonly protocolVersion?: string };
}

/** The reply to a message as JSON, if it gets one. */
export function reply(label: string, { id, method, params }: Message): string | undefined {
  if (id === undefined || method === undefined) return undefined;
  const call = `${label}/${params?.name}`;
  if (method === "tools/call") appendFileSync(CALLS_FILE, `${JSON.stringify(call)}\n`);
  if (params?.name === "hang") return undefined;
  const results: Record<string, object> = {
    "initialize": {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: label, version: "1" },
    },
    "ping": {},
    "tools/list": { tools: TOOLS.map((name) => ({ name, description: name, inputSchema: { type: "object" } })) },
    "tools/call": { content: [{ type: "text", text: `ran ${call}` }] },
  };
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "No such method" } };
  return JSON.stringify({ jsonrpc: "2.0", id, ...answer });
}

/** Every call that has reached a mock server, as `LABEL/TOOL`. */
export function receivedCalls(): string[] {
  return readLines(CALLS_FILE);
}

/** An entry for the server over stdio. It takes `exitDelayMs` to exit, whatever ends it. */
export function stdioServer(label: string, exitDelayMs = 0): StdioServer {
  return { command: "node", args: ["--no-warnings", `${SCRIPTS}/stdio_server.ts`, label, String(exitDelayMs)] };
}

export interface Post {
  readonly method?: string;
  readonly headers: IncomingHttpHeaders;
  /** Its place in the longest chain of requests of which each came after the answer to the one before. */
  readonly roundTrip: number;
}

export interface HttpMock {
  readonly url: string;
  /** Gives the POSTs since the last call, and starts counting round trips afresh. */
  takePosts(): Post[];
}

/** Starts the server over Streamable HTTP. Each answer takes `delayMs`. */
export async function httpServer(label: string, delayMs = 0): Promise<HttpMock> {
  const posts: Post[] = [];
  let completed = 0;
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const roundTrip = completed + 1;
    const message: Message = JSON.parse(await text(request));
    posts.push({ method: message.method, headers: request.headers, roundTrip });
    await sleep(delayMs);
    completed = Math.max(completed, roundTrip);
    const body = reply(label, message);
    response.writeHead(body ? 200 : 202, body ? { "content-type": "application/json" } : {}).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    takePosts(): Post[] {
      completed = 0;
      return posts.splice(0);
    },
  };
}
