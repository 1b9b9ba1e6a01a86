import { Buffer } from "node:buffer";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { eventually } from "./session.ts";

export const KEY = "canary/key+0123456789abcdef";
export const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
export const META = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
};

export const event = (message, id) =>
  `${id === undefined ? "" : `id: ${id}\n`}data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;

/** One request that a mock got, with the means to answer it. */
class Visit {
  closed = false;

  constructor(request, response, text) {
    const { method, url, headers } = request;
    Object.assign(this, {
      request,
      response,
      text,
      method,
      url,
      headers,
      message: text ? JSON.parse(text) : undefined,
    });
    this.rpc = this.message?.method;
    response.on("close", () => this.closed = true);
  }

  /** An object goes as JSON. */
  reply(status, body = "", headers = {}) {
    const plain = typeof body === "string";
    this.response.writeHead(status, { ...!plain && { "content-type": "application/json" }, ...headers });
    return this.response.end(plain ? body : JSON.stringify(body));
  }

  answer(result, headers) {
    return this.reply(200, { jsonrpc: "2.0", id: this.message.id, result }, headers);
  }

  refuse(status, error, id = this.message.id) {
    return this.reply(status, { jsonrpc: "2.0", id, error });
  }

  stream(text = "") {
    this.response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    if (text) this.response.write(text);
    return this.response;
  }
}

/** A server on 127.0.0.1 that keeps every request. Use it with `await using`. */
export async function listen(handle, tls) {
  const visits = [];
  const sockets = new Set();
  const onRequest = (request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk)).on("end", () => {
      visits.push(new Visit(request, response, chunks.length > 0 ? Buffer.concat(chunks).toString() : ""));
      handle(visits.at(-1));
    });
  };
  const server = tls ? https.createServer(tls, onRequest) : http.createServer(onRequest);
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const origin = `${tls ? "https" : "http"}://127.0.0.1:${port}`;
  return {
    server,
    port,
    origin,
    url: `${origin}/mcp`,
    visits,
    posts: (method) => visits.filter((visit) => visit.rpc === method),
    saw: (matches) => eventually("a request to the mock", () => visits.find(matches)),
    async [Symbol.asyncDispose]() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

const greeting = ({ params }) => ({
  protocolVersion: params.protocolVersion,
  capabilities: { tools: {} },
  serverInfo: { name: "mock", version: "1" },
});

/** The text that the mock sends for a request, by the arguments that `mock_server.js` takes. */
function script(message) {
  const { raw = "", silent, error, result } = message.params?.arguments ?? {};
  const echo = { content: [{ type: "text", text: JSON.stringify(message.params?.arguments ?? {}) }] };
  const usual = message.method === "initialize"
    ? greeting(message)
    : message.method === "tools/list"
    ? { tools: [] }
    : echo;
  const answer = { jsonrpc: "2.0", id: message.id, ...error ? { error } : { result: result ?? usual } };
  return [...raw.split("\n").filter((line) => line), ...silent ? [] : [JSON.stringify(answer)]];
}

const events = (lines) => lines.map((line) => `data: ${line}\n\n`).join("");
const isRequest = (message) => message?.method !== undefined && message.id !== undefined;

/**
 * A well-behaved server of one kind: `json` and `stream` (Streamable HTTP with sessions), `stateless` or `sse`.
 * `special` sees each request first, and has dealt with it if it gives something truthy.
 */
export async function mockRemote(kind, special = () => false, tls) {
  const sessions = new Map();
  let count = 0;
  const sse = (visit) => {
    if (visit.method === "GET") {
      return sessions.set(`${++count}`, visit.stream(`event: endpoint\ndata: messages?s=${count}\n\n`));
    }
    const stream = sessions.get(/\?s=(\d+)$/.exec(visit.url)?.[1]);
    visit.reply(stream ? 202 : 404);
    if (stream && isRequest(visit.message)) stream.write(events(script(visit.message)));
  };
  const streamable = (visit) => {
    if (kind !== "stateless" && visit.rpc === "initialize") {
      sessions.set(`session-${++count}`, true);
      return visit.answer(greeting(visit.message), { "mcp-session-id": `session-${count}` });
    }
    if (kind !== "stateless" && !sessions.has(visit.headers["mcp-session-id"])) return visit.reply(404);
    if (visit.method !== "POST") return visit.reply(visit.method === "DELETE" ? 204 : 405);
    if (!isRequest(visit.message)) return visit.reply(202);
    const [lines, { raw, silent }] = [script(visit.message), visit.message.params?.arguments ?? {}];
    if (kind === "json" && !raw && !silent) return visit.reply(200, lines[0], { "content-type": "application/json" });
    const stream = visit.stream(events(lines));
    if (!silent) stream.end();
  };
  const mock = await listen((visit) => special(visit) || (kind === "sse" ? sse : streamable)(visit), tls);
  return Object.assign(mock, { sessions });
}

/** Starts `wrap` in front of a URL, with the key in a header. */
export function wrapRemote(scratch, url, { flags = [], env, ...options } = {}) {
  const remote = ["--url", url, "--header-env", "X-Key=TEST_KEY", "--durability", "os", ...flags];
  return scratch.wrap({ server: [], flags: remote, env: { TEST_KEY: KEY, ...env }, ...options });
}

export async function greet(session, params = HELLO) {
  const reply = await session.request("initialize", params);
  if (reply.error) throw new Error(`initialize failed: ${reply.error.message}`);
  session.send({ method: "notifications/initialized" });
  return session;
}
