// Ways in which real servers bend the specification, and a server that shows one of them.
import { Buffer } from "node:buffer";
import zlib from "node:zlib";

export const TOOL = { name: "echo", inputSchema: { type: "object" } };
const ALL = ["stdio", "http", "sse"];
const HTTP = ["http", "sse"];
const JSON_TYPE = { "content-type": "application/json" };
const NOTE = { jsonrpc: "2.0", method: "notifications/message", params: { level: "info", data: "x" } };

const json = JSON.stringify;
const isCall = (request) => request?.method === "tools/call";
const onCall = (change) => (reply, request) => isCall(request) ? change(reply) : [json(reply)];
const onList = (more) => (reply, { method }) => [
  json(method === "tools/list" ? { ...reply, result: { ...reply.result, ...more } } : reply),
];
const withText = (text) => onCall((reply) => [json({ ...reply, result: { content: [{ type: "text", text }] } })]);
/** Keeps an answer on the GET stream from overtaking the response to its POST. */
const later = (push, lines) => setTimeout(push, 50, lines);
const data = (line) => `data: ${line}\n\n`;

/** Answers each request with a JSON body, made by `pack` from the reply's text. */
const jsonBody = (pack, headers) => (visit, { lines }) =>
  lines.length > 0 && visit.response.writeHead(200, { ...JSON_TYPE, ...headers }).end(pack(lines[0]));
const compressed = (coding, pack) => ({ on: ["http"], http: jsonBody(pack, { "content-encoding": coding }) });
const compressedEvents = (coding, newEncoder) => ({ on: HTTP, coding, newEncoder });

/**
 * A row has `on`, its transports, and any of:
 * - `lines(reply, request)`: what the server sends for a request, as text or bytes.
 * - `notified(notification)`: what it sends for a notification.
 * - `event(line)` and `preamble(origin)`: how it writes an event, and the start of an HTTP+SSE stream.
 * - `coding` and `newEncoder`: how it compresses event streams.
 * - `http(visit, server)`: sees each HTTP request first, and has dealt with it if it gives something truthy.
 * - `status`: the call's status in the log, by default `complete`.
 * - `direct`: the clients that cope without the proxy, by default both. The others are run only through the proxy.
 */
export const QUIRKS = {
  "none": { on: ALL },
  "ids come back as strings": { on: ALL, lines: (reply) => [json({ ...reply, id: `${reply.id}` })] },
  "ids come back as 2.0": { on: ALL, lines: (reply) => [json(reply).replace(/"id":\d+/, "$&.0")] },
  "a result has a Latin-1 byte": {
    on: ALL,
    lines: (...args) => withText("caf\xe9")(...args).map((line) => Buffer.from(line, "latin1")),
  },
  "an error has a Latin-1 byte": {
    on: ["stdio", "http"],
    status: "error",
    lines: onCall((
      { id },
    ) => [Buffer.from(json({ jsonrpc: "2.0", id, error: { code: 1, message: "\xe9" } }), "latin1")]),
    http: jsonBody((line) => line),
  },
  "a result has Unicode line separators and half a surrogate pair": { on: ALL, lines: withText("a\u2028b\x85c\ud83d") },
  "a key appears twice": { on: ALL, lines: (reply) => [json(reply).replace("{", '{"jsonrpc":"2.0",')] },
  "banners and JSON log lines come between messages": {
    on: ALL,
    lines: (reply) => ["Listening...", json({ level: "info", method: "GET" }), "[1, 2]", "", json(reply)],
  },
  "lines end in CRLF": { on: ALL, lines: (reply) => [`${json(reply)}\r`], event: (line) => `data: ${line}\n\r\n` },
  "each reply comes twice": { on: ALL, lines: (reply) => [json(reply), json(reply)] },
  "a notification comes before each reply, even the first": { on: ALL, lines: (reply) => [json(NOTE), json(reply)] },
  "a ping has the id of the open request": {
    on: ALL,
    lines: (reply) => [json({ jsonrpc: "2.0", id: reply.id, method: "ping" }), json(reply)],
  },
  "notifications are answered with an error": {
    on: ["stdio", "sse"],
    notified: () => [json({ jsonrpc: "2.0", id: null, error: { code: -32601, message: "Method not found" } })],
  },
  "nextCursor is empty": { on: ["stdio", "http"], lines: onList({ nextCursor: "" }) },
  "nextCursor repeats": { on: ["stdio", "http"], lines: onList({ nextCursor: "1" }) },

  "a gzip body": compressed("gzip", zlib.gzipSync),
  // The clients leave decompression to `fetch`, and Deno's lacks the next five.
  "a gzip body with no trailer": { ...compressed("GZIP", (line) => zlib.gzipSync(line).subarray(0, -8)), direct: [] },
  "a deflate body": { ...compressed("deflate", zlib.deflateSync), direct: [] },
  "a deflate body with no zlib header": { ...compressed("deflate", zlib.deflateRawSync), direct: [] },
  "a body that is compressed twice": {
    ...compressed("gzip, br", (line) => zlib.brotliCompressSync(zlib.gzipSync(line))),
    direct: [],
  },
  "a zstd body": { ...compressed("zstd", (line) => zlib.zstdCompressSync(Buffer.from(line))), direct: [] },
  "an encoding that is no compression": compressed("utf-8", (line) => line),
  "gzip event streams": compressedEvents("gzip", zlib.createGzip),
  "Brotli event streams": compressedEvents("br", zlib.createBrotliCompress),
  "a body is indented, and starts with a byte order mark": {
    on: ["http"],
    http: jsonBody((line) => `\ufeff${json(JSON.parse(line), null, 2)}`),
  },
  "a body is a batch, though the request was none": {
    on: ["http"],
    http: jsonBody((line) => `[${json(NOTE)},${line}]`),
  },
  "events span lines, between comments and pings": {
    on: HTTP,
    event: (line) => `: hi\n\nevent: ping\ndata: {}\n\nevent:message\ndata:${line.replace(",", ",\ndata:")}\n\n`,
  },
  "a POST's stream stays open after the answer": {
    on: ["http"],
    http: (visit, { lines }) => lines.length > 0 && visit.stream(data(lines[0])),
  },
  "a call gets 202, and its answer comes on the GET stream": {
    on: ["http"],
    http: (visit, { lines, push }) => isCall(visit.message) && visit.reply(202, "Accepted") && later(push, lines),
  },
  "a call gets 202 with a receipt that looks like an answer": {
    on: ["http"],
    http: (visit, { lines, push }) =>
      isCall(visit.message) && visit.reply(202, { jsonrpc: "2.0", id: visit.message.id, result: null }) &&
      later(push, lines),
  },
  "a call's own stream stays empty, and its answer comes on the GET stream": {
    on: ["http"],
    http: (visit, { lines, push }) => isCall(visit.message) && visit.stream() && push(lines),
  },
  "a notification gets 204": {
    on: HTTP,
    http: (visit) => visit.rpc?.startsWith("notifications/") && visit.reply(204),
  },
  "a notification gets 200 and {}": {
    on: ["http"],
    http: (visit) => visit.rpc?.startsWith("notifications/") && visit.reply(200, {}),
  },
  "GET gets 404": { on: ["http"], http: (visit) => visit.method === "GET" && visit.reply(404) },
  "GET is never answered": { on: ["http"], http: (visit) => visit.method === "GET" },
  "the session's id changes with each request": {
    on: ["http"],
    direct: ["v1"],
    http(visit, { state }) {
      if (visit.message?.id === undefined) return false;
      if (visit.headers["mcp-session-id"] !== state.id) return visit.reply(403);
      visit.response.setHeader("mcp-session-id", state.id = crypto.randomUUID());
    },
  },
  "the URL redirects to one with a slash": {
    on: HTTP,
    http: (visit) => visit.url === "/mcp" && visit.reply(307, "", { location: "/mcp/" }),
  },
  "the endpoint is a whole URL, and comes after a ping": {
    on: ["sse"],
    preamble: (origin) => `event: ping\ndata: 1\n\nevent: endpoint\ndata: ${origin}/messages?s=1\n\n`,
  },
  "a load balancer needs its cookie back": {
    on: HTTP,
    direct: [],
    http(visit, { state }) {
      if (state.started) return visit.headers.cookie !== "node=a; zone=b" && visit.reply(502);
      state.started = true;
      visit.response.setHeader("set-cookie", ["node=a; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "zone=b; Path=/"]);
    },
  },

  // The stream and the POST are two connections, so either can be read first.
  "a parse error with no id comes before the call's 202": {
    on: HTTP,
    status: "no_answer",
    direct: [],
    lines: onCall(() => [json({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "Parse error" } })]),
    http: (visit, { lines, push }) =>
      isCall(visit.message) && push(lines).then(() => setTimeout(() => visit.reply(202), 50)),
  },

  // Without the proxy these leave the client waiting until its timeout.
  ...Object.fromEntries(
    Object.entries({
      "a reply holds NaN": [ALL, ({ id }) => `{"jsonrpc":"2.0","id":${id},"result":{"n":NaN}}`],
      "a reply is cut short before its id": [HTTP, () => '{"jsonrpc":"2.0","result":{"content":['],
      "a reply has neither result nor error": [HTTP, ({ id }) => json({ jsonrpc: "2.0", id })],
      "a call gets a parse error with no id": [
        HTTP,
        () => json({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "Parse error" } }),
      ],
    }).map(([name, [on, line]]) => [name, { on, status: "no_answer", direct: [], lines: onCall((r) => [line(r)]) }]),
  ),
};

/** What a server with this quirk sends for one message. */
export function linesFor(quirk, message) {
  const { id, method, params } = message;
  if (method === undefined) return [];
  if (id === undefined) return quirk.notified?.(message) ?? [];
  const result = {
    "initialize": {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {}, logging: {} },
      serverInfo: { name: "quirky", version: "1" },
    },
    "ping": {},
    "tools/list": { tools: [TOOL] },
    "tools/call": { content: [{ type: "text", text: json(params?.arguments) }] },
  }[method];
  const reply = { jsonrpc: "2.0", id, ...result ? { result } : { error: { code: -32601, message: "Not found" } } };
  return quirk.lines?.(reply, message) ?? [json(reply)];
}

/** A handler for `listen` that serves one client over Streamable HTTP (`http`) or HTTP+SSE (`sse`). */
export function httpHandler(quirk, transport) {
  const state = {};
  const shared = Promise.withResolvers();
  const event = (line) =>
    quirk.event?.(line) ?? Buffer.concat(["data: ", line, "\n\n"].map((part) => Buffer.from(part)));
  const push = (lines) => shared.promise.then((stream) => lines.forEach((line) => stream.write(event(line))));
  return (visit) => {
    const lines = visit.message ? linesFor(quirk, visit.message) : [];
    if (visit.rpc === "initialize") visit.response.setHeader("mcp-session-id", "1");
    if (quirk.http?.(visit, { lines, push, state })) return;
    if (visit.method === "GET") {
      const stream = openStream(quirk, visit);
      const endpoint = quirk.preamble?.(`http://${visit.headers.host}`) ?? "event: endpoint\ndata: /messages\n\n";
      stream.write(transport === "sse" ? endpoint : ": open\n\n");
      shared.resolve(stream);
    } else if (transport === "sse" || lines.length === 0) {
      visit.reply(202);
      push(lines);
    } else {
      const stream = openStream(quirk, visit);
      for (const line of lines) stream.write(event(line));
      stream.end();
    }
  };
}

function openStream({ coding, newEncoder }, visit) {
  if (!coding) return visit.stream();
  visit.response.setHeader("content-encoding", coding);
  const encoder = newEncoder();
  encoder.pipe(visit.stream());
  return {
    write(bytes) {
      encoder.write(bytes);
      encoder.flush();
    },
    end: () => encoder.end(),
  };
}
