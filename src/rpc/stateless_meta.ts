// From MCP 2026-07-28 there is no handshake: each request says in its `_meta` what `initialize` used to say.
import { type Json, type JsonObject, member } from "../std/json.ts";

export const STATELESS_VERSION = "2026-07-28";
/** Starts each key of `_meta` that the protocol itself defines. */
export const META_PREFIX = "io.modelcontextprotocol/";
const META_VERSION = "io.modelcontextprotocol/protocolVersion";
export const META_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";
export const META_CLIENT = "io.modelcontextprotocol/clientInfo";

/** The `_meta` for a request of the proxy's own. */
export function statelessMeta(capabilities: JsonObject, clientInfo?: JsonObject): JsonObject {
  return { [META_VERSION]: STATELESS_VERSION, [META_CAPABILITIES]: capabilities, [META_CLIENT]: clientInfo };
}

/** What a request's parameters give as its protocol version. Undefined for a request of an earlier version. */
export function versionInMeta(params: Json | undefined): Json | undefined {
  return member(member(params, "_meta"), META_VERSION);
}
