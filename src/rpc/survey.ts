import type { JsonObject } from "../bytes/json.ts";
import { within } from "../bytes/later.ts";
import { errorFrame, makeFrame } from "./frame.ts";
import { type Ask, listTools, type Tool } from "./list_tools.ts";
import { CODE, idKey, type Message, type Response } from "./message.ts";
import type { Peer } from "./peer.ts";

/** Long enough for a launcher such as `npx` to fetch the server first. */
const PATIENCE_MS = 60_000;

/** Connects to a server of either era as a client of our own, and lists its tools. The caller stops the server. */
export async function surveyTools(server: Peer, clientInfo: JsonObject): Promise<Tool[]> {
  const ask = converse(server);
  // The handshake goes first, since some older servers exit on a method that they do not know.
  const { error } = await ask("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  if (error === undefined) {
    server.write([makeFrame({ jsonrpc: "2.0", method: "notifications/initialized" })]);
    return await listTools(ask);
  }
  return await listTools(ask, {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": clientInfo,
  });
}

function converse(server: Peer): Ask {
  const waiting = new Map<string, (response: Response) => void>();
  const handle = (message: Message): void => {
    if (message.kind === "response") waiting.get(idKey(message.id))?.(message);
    if (message.kind !== "request") return;
    const reply = message.method === "ping"
      ? makeFrame({ jsonrpc: "2.0", id: message.id, result: {} })
      : errorFrame(message.id, { code: CODE.unmapped, message: "Method not found" });
    server.write([reply]);
  };
  const gone = server.read((frames) => {
    for (const frame of frames) if (frame.kind === "frame") frame.messages.forEach(handle);
    return undefined;
  });
  return async (method, params) => {
    const id = waiting.size + 1;
    const answer = Promise.withResolvers<Response>();
    waiting.set(idKey(id), answer.resolve);
    server.write([makeFrame({ jsonrpc: "2.0", id, method, params })]);
    const ended = Promise.race([answer.promise, gone]);
    if (!await within(PATIENCE_MS, ended)) {
      throw new Error(`Cannot list the tools: the server did not answer ${method} within ${PATIENCE_MS / 1000} s`);
    }
    const response = await ended;
    if (!response) throw new Error(`Cannot list the tools: the server stopped before it answered ${method}`);
    return response;
  };
}
