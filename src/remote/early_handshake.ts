import { type JsonObject, member, textMember } from "../std/json.ts";
import type { Request } from "../rpc/message.ts";
import { META_CAPABILITIES, META_CLIENT } from "../rpc/stateless_meta.ts";

/**
 * Clients that probe a stdio server with `server/discover`, but send an HTTP server `initialize` at once, each with the
 * version that it then asks for. The proxy looks like a stdio server to them, and forwarding the probe would cost a
 * round trip that they do not make directly.
 */
const HANDSHAKE_VERSIONS: ReadonlyMap<string | undefined, string> = new Map([["codex-mcp-client", "2025-06-18"]]);

/** The params of the `initialize` that such a client sends once its probe has failed. Undefined for other clients. */
export function predictInitialize({ params }: Request): JsonObject | undefined {
  const meta = member(params, "_meta");
  const clientInfo = member(meta, META_CLIENT);
  const protocolVersion = HANDSHAKE_VERSIONS.get(textMember(clientInfo, "name"));
  const capabilities = member(meta, META_CAPABILITIES) ?? {};
  return protocolVersion === undefined ? undefined : { protocolVersion, capabilities, clientInfo };
}
