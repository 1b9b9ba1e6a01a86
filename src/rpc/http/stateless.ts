import { compactJson, isObject, type Json, member, textMember } from "../../bytes/json.ts";
import { quote } from "../../bytes/text.ts";
import { filterTools, listTools, type Tool } from "../list_tools.ts";
import type { Message } from "../message.ts";
import type { Errand } from "./errand.ts";
import { type HeaderMap, POST_HEADERS, succeeded } from "./http.ts";
import type { Link } from "./link.ts";
import { findMirrors, type Mirror, mirroredHeaders } from "./mirrored_headers.ts";
import type { Refusal } from "./origin.ts";
import { NO_ANSWER } from "./streamable_session.ts";

const HEADER_MISMATCH = -32020;
export const META_PREFIX = "io.modelcontextprotocol/";

/** The version that a message of 2026-07-28 or later names. Undefined for one of an earlier era. */
export function statedVersion(message: Message | undefined): string | undefined {
  if (message === undefined || message.kind === "response" || message.method === "initialize") return undefined;
  return textMember(member(message.params, "_meta"), `${META_PREFIX}protocolVersion`);
}

/** Streamable HTTP from 2026-07-28: every message is a POST that stands alone. */
export class Stateless {
  readonly #link: Link;
  /** By tool name, for the tools that have any. */
  readonly #mirrors = new Map<string, readonly Mirror[]>();
  #relisting: Promise<unknown> | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  async send(errand: Errand, version: string): Promise<void> {
    const { request, deliver } = errand;
    if (request?.method === "tools/list") {
      errand.deliver = (frame) => deliver(filterTools(frame, () => true, (tool) => this.#learn(tool)));
    }
    const headers = this.#headers(errand, version);
    let refusal = await this.#post(errand, headers);
    if (request?.method === "tools/call" && refusal?.status === 400 && refusal.error?.code === HEADER_MISMATCH) {
      // The call was turned away unread. It goes again only if a fresh list of tools gives it other headers.
      await (this.#relisting ??= this.#relist(request.params, version).finally(() => this.#relisting = undefined));
      const fresh = this.#headers(errand, version);
      if (!errand.over && compactJson(fresh) !== compactJson(headers)) refusal = await this.#post(errand, fresh);
    }
    if (refusal) errand.refuse(refusal);
  }

  #headers({ frame: { messages: [message] } }: Errand, version: string): HeaderMap {
    const headers = { ...POST_HEADERS, "mcp-protocol-version": version };
    if (message === undefined || message.kind === "response") return headers;
    const tool = message.method === "tools/call" ? textMember(message.params, "name") : undefined;
    const mirrors = tool === undefined ? undefined : this.#mirrors.get(tool);
    return { ...headers, ...mirroredHeaders(message.method, message.params, mirrors ?? []) };
  }

  async #post(errand: Errand, headers: HeaderMap): Promise<Refusal | undefined> {
    const { body, signal, onSent } = errand;
    errand.started = true;
    const response = await this.#link.origin.send({ method: "POST", headers, body, signal, onSent });
    if (!succeeded(response)) return await this.#link.origin.refusal(response);
    if (errand.waiting.length > 0) {
      await this.#link.read(response, {}, errand);
      errand.fail(NO_ANSWER);
    } else {
      response.discard();
      errand.close();
    }
    return undefined;
  }

  #learn({ name, inputSchema }: Tool): boolean {
    const mirrors = findMirrors(inputSchema);
    this.#mirrors.delete(name);
    if (typeof mirrors === "string") this.#link.warn(`the tool ${quote(name)} is left out of the list: ${mirrors}`);
    else if (mirrors.length > 0) this.#mirrors.set(name, mirrors);
    return typeof mirrors !== "string";
  }

  /** A failure leaves the call with the server's first answer. */
  #relist(params: Json | undefined, version: string): Promise<unknown> {
    const meta = member(params, "_meta");
    const identity = Object.entries(isObject(meta) ? meta : {}).filter(([key]) => key.startsWith(META_PREFIX));
    return listTools(
      (method, page) => this.#link.ask(method, page, (errand) => this.send(errand, version)),
      Object.fromEntries(identity),
    ).catch(() => undefined);
  }
}
