import { isList, isObject, type Json, type JsonObject, member, textMember } from "../bytes/json.ts";
import { parseJson } from "../bytes/parse_json.ts";
import { decode, quote } from "../bytes/text.ts";
import { type Frame, makeFrame } from "./frame.ts";
import type { Response } from "./message.ts";

/** A tool's definition, as its server lists it. */
export interface Tool extends JsonObject {
  readonly name: string;
}

/** Sends one request and gives its answer. */
export type Ask = (method: string, params: JsonObject) => Promise<Response>;

const MAX_PAGES = 1000;

function isTool(value: Json | undefined): value is Tool {
  return isObject(value) && typeof value.name === "string";
}

/** What a request of our own must copy from a client's `_meta`, for a server that has no handshake. */
export function sessionMeta(meta: Json | undefined): JsonObject | undefined {
  const keys = ["protocolVersion", "clientCapabilities", "clientInfo"].map((name) => `io.modelcontextprotocol/${name}`);
  const entries = keys.map((key) => [key, member(meta, key)] as const).filter(([, value]) => value !== undefined);
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

/** Every tool on every page of `tools/list`. `meta` is the `_meta` that a server without a handshake needs. */
export async function listTools(ask: Ask, meta?: Json): Promise<Tool[]> {
  const tools: Tool[] = [];
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const { result, error } = await ask("tools/list", { cursor, _meta: meta });
    const listed = member(result, "tools");
    if (!isList(listed)) {
      const said = textMember(error, "message");
      throw new Error(`Cannot list the tools: ${said === undefined ? "the answer holds no list" : quote(said)}`);
    }
    for (const tool of listed) if (isTool(tool)) tools.push(tool);
    cursor = textMember(result, "nextCursor");
    if (cursor === undefined) return tools;
  }
  throw new Error(`Cannot list the tools: the list goes on past ${MAX_PAGES} pages`);
}

/**
 * Removes tools from the `tools/list` results in a frame. This is the one edit that the proxy makes to a message, and
 * a frame that loses no tool keeps its bytes.
 */
export function filterTools(
  frame: Frame,
  isListing: (response: Response) => boolean,
  keep: (tool: Tool) => boolean,
): Frame {
  const results = frame.messages.map((message) => {
    if (message.kind !== "response" || !isObject(message.result) || !isListing(message)) return undefined;
    const { tools } = message.result;
    if (!isList(tools)) return undefined;
    const kept = tools.filter((tool) => !isTool(tool) || keep(tool));
    return kept.length === tools.length ? undefined : { ...message.result, tools: kept };
  });
  const parsed = results.some((result) => result) ? parseJson(decode(frame.bytes)) : undefined;
  if (!parsed?.ok) return frame;
  const edit = (value: Json, at = 0): Json =>
    results[at] && isObject(value) ? { ...value, result: results[at] } : value;
  return makeFrame(isList(parsed.value) ? parsed.value.map(edit) : edit(parsed.value));
}
