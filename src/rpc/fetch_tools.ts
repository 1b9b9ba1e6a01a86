import { canonicalJson, type JsonObject } from "../std/json.ts";
import { within } from "../std/async.ts";
import { causeOf } from "../std/text.ts";
import { errorFrame, makeFrame } from "./frame.ts";
import { type Ask, listTools, type Tool } from "./list_tools.ts";
import { CODE, idKey, type Message, type Response } from "./message.ts";
import type { Peer } from "./peer.ts";
import { statelessMeta } from "./stateless_meta.ts";

/** Long enough for a launcher such as `npx` to fetch the server first. */
const TIMEOUT_MS = 60_000;
/** An older server may ignore a request that comes before `initialize`. It gets this long, beyond its time to start. */
const PROBE_MS = 3000;

/** Every capability of a client on which a server's list of tools may depend. */
const CAPABILITIES: JsonObject = {
  roots: {},
  sampling: { context: {}, tools: {} },
  elicitation: { form: {}, url: {} },
  extensions: {
    "io.modelcontextprotocol/tasks": {},
    "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] },
  },
};
const CAPABILITIES_2025: JsonObject = {
  ...CAPABILITIES,
  tasks: { list: {}, cancel: {}, requests: { sampling: { createMessage: {} }, elicitation: { create: {} } } },
};

/** Starts a server or connects to it, runs `work`, and disconnects. */
export type Connect = <T>(work: (server: Peer) => Promise<T>) => Promise<T>;

/** The tools that one kind of client is offered, or why it got no list. */
type Listing = Tool[] | Error;

/**
 * Every definition that a server shows to clients of 2025-11-25 and of 2026-07-28, with and without capabilities. A tool
 * may have several. Each handshake takes a connection of its own. Throws if the server lists its tools to no client.
 */
export async function surveyTools(
  connect: Connect,
  clientInfo: JsonObject,
  warn: (message: string) => void,
): Promise<Tool[]> {
  const withHandshake = (capabilities: JsonObject): Promise<Listing | undefined> =>
    connect((server) => listAfterHandshake(server, clientInfo, capabilities).catch(asError));
  const started = performance.now();
  // The handshake goes first, since some older servers exit on any other first request.
  const plain = await withHandshake({});
  const works = Array.isArray(plain);
  const timeoutMs = works ? PROBE_MS + 2 * (performance.now() - started) : TIMEOUT_MS;
  const capable = works ? await withHandshake(CAPABILITIES_2025) : undefined;
  const [modernPlain, modernCapable] = await connect(async (server) => {
    const ask = openConnection(server, timeoutMs);
    const list = (capabilities: JsonObject): Promise<Listing> =>
      listTools(ask, statelessMeta(capabilities, clientInfo)).catch(asError);
    const first = await list({});
    return [first, first instanceof NoAnswer ? undefined : await list(CAPABILITIES)];
  });
  const lists = [plain, capable, modernPlain, modernCapable].filter((listing) => Array.isArray(listing));
  if (lists.length === 0) throw plain ?? modernPlain;
  for (const failed of [capable, Array.isArray(modernPlain) && modernCapable]) {
    if (failed instanceof Error) warn(`tools that need a client capability may be missing. ${failed.message}`);
  }
  return [...new Map(lists.flat().map((tool) => [canonicalJson(tool), tool])).values()];
}

/** Undefined if the server refuses the handshake, as one that speaks only 2026-07-28 does. */
async function listAfterHandshake(
  server: Peer,
  clientInfo: JsonObject,
  capabilities: JsonObject,
): Promise<Tool[] | undefined> {
  let changed = false;
  const ask = openConnection(server, TIMEOUT_MS, () => changed = true);
  const { error } = await ask("initialize", { protocolVersion: "2025-11-25", capabilities, clientInfo });
  if (error !== undefined) return undefined;
  server.write([makeFrame({ jsonrpc: "2.0", method: "notifications/initialized" })]);
  const tools = await listTools(ask);
  // A server may add tools once it has seen the client's capabilities.
  return changed ? await listTools(ask) : tools;
}

class NoAnswer extends Error {}

function asError(error: unknown): Error {
  return error instanceof Error ? error : new Error(causeOf(error));
}

/** Reads the server's output, answers its requests, and returns a function that sends it a request. */
function openConnection(server: Peer, timeoutMs: number, onToolsChanged?: () => void): Ask {
  const waiting = new Map<string, (response: Response) => void>();
  let lastId = 0;
  const handle = (message: Message): void => {
    if (message.kind === "response") waiting.get(idKey(message.id))?.(message);
    else if (message.method === "notifications/tools/list_changed") onToolsChanged?.();
    if (message.kind !== "request") return;
    const result = message.method === "ping" ? {} : message.method === "roots/list" ? { roots: [] } : undefined;
    const reply = result
      ? makeFrame({ jsonrpc: "2.0", id: message.id, result })
      : errorFrame(message.id, { code: CODE.unmapped, message: "Method not found" });
    server.write([reply]);
  };
  const closed = server.read((frames) => {
    for (const frame of frames) if (frame.kind === "frame") frame.messages.forEach(handle);
    return undefined;
  });
  return async (method, params) => {
    const id = ++lastId;
    const answer = Promise.withResolvers<Response>();
    // Some servers answer the id 2 with "2".
    waiting.set(idKey(id), answer.resolve).set(idKey(String(id)), answer.resolve);
    server.write([makeFrame({ jsonrpc: "2.0", id, method, params })]);
    const ended = Promise.race([answer.promise, closed]);
    if (!await within(timeoutMs, ended)) {
      throw new NoAnswer(
        `Cannot list the tools: the server did not answer ${method} within ${Math.round(timeoutMs / 1000)} s`,
      );
    }
    const response = await ended;
    if (!response) throw new NoAnswer(`Cannot list the tools: the server stopped before it answered ${method}`);
    return response;
  };
}
