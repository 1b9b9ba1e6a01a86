import { compactJson, isObject, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import { causeOf, printable, shorten } from "../std/text.ts";
import { type Id, isId } from "../rpc/message.ts";
import { readBody } from "./bodies.ts";
import { CookieJar } from "./cookie_jar.ts";
import { type HeaderMap, type Http, type HttpRequest, type HttpResponse, mediaType } from "./http.ts";
import type { Redactor } from "./redactor.ts";

const MAX_REDIRECTS = 5;
export const MAX_ERROR_BODY = 64 * 1024;
const MAX_EXCERPT = 300;

/** An HTTP error response, with credentials masked. */
export interface HttpError {
  readonly status: number;
  /** A description for error messages. */
  readonly cause: string;
  /** The JSON-RPC error in the body, and the id that came with it. */
  readonly error?: JsonObject;
  readonly id?: Id;
}

interface AuthorizedClientSettings {
  readonly url: URL;
  /** The configured headers, which may all be credentials. */
  readonly headers: HeaderMap;
  readonly http: Http;
  readonly redactor: Redactor;
}

/**
 * Sends requests to one origin. Only this class attaches credentials and cookies, so it also checks each destination.
 */
export class AuthorizedClient {
  readonly url: URL;
  readonly redactor: Redactor;
  readonly #headers: HeaderMap;
  readonly #http: Http;
  readonly #cookies = new CookieJar();

  constructor({ url, headers, http, redactor }: AuthorizedClientSettings) {
    this.url = url;
    this.redactor = redactor;
    this.#headers = headers;
    this.#http = http;
  }

  /** Follows redirects within the origin only. A POST follows only 307 and 308, which mean that it was not acted on. */
  async send(request: Omit<HttpRequest, "url">, url: URL = this.url): Promise<HttpResponse> {
    const headers = { ...this.#headers, ...request.headers };
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      if (url.origin !== this.url.origin) {
        throw new Error(`${this.url.origin} points to ${url.origin}, which is another origin; nothing was sent there`);
      }
      const cookie = this.#cookies.header(url, headers.cookie);
      const response = await this.#http({ ...request, url, headers: cookie ? { ...headers, cookie } : headers });
      const { status, setCookies } = response;
      for (const setCookie of setCookies) this.#cookies.store(setCookie);
      if (setCookies.length > 0) this.redactor.addCookies(this.#cookies.values);
      const moved = status === 307 || status === 308 || (request.method === "GET" && status >= 301 && status <= 303);
      const next = moved ? URL.parse(response.header("location") ?? "http:", url.href) : null;
      if (next === null) return response;
      response.discard();
      url = next;
    }
    throw new Error(`the server redirected more than ${MAX_REDIRECTS} times`);
  }

  /** An error's message, masked and safe to print. */
  explain(error: unknown): string {
    return printable(this.redactor.text(causeOf(error)));
  }

  /** Reads a response whose status is not 2xx. */
  async readError(response: HttpResponse): Promise<HttpError> {
    const { status } = response;
    const text = await readBody(response, MAX_ERROR_BODY).then((bytes) => new TextDecoder().decode(bytes), () => "");
    const parsed = parseJson(text);
    const body = parsed.ok ? parsed.value : undefined;
    const [error, id] = [this.redactor.json(member(body, "error") ?? null), member(body, "id")];
    const said = textMember(error, "message") ?? this.#excerpt(response, text, body);
    const detail = said === "" ? "" : `: ${printable(shorten(said, MAX_EXCERPT))}`;
    const cause = `HTTP ${status}${this.#meaning(response)}${detail}`;
    const isRpc = isObject(error) && typeof error.code === "number" && typeof error.message === "string";
    // A rejected credential is always reported in the proxy's own message, which names the headers.
    if (!isRpc || status === 401) return { status, cause };
    return { status, cause, error, id: isId(id) ? id : null };
  }

  /** The body, if it is JSON or plain text. An HTML error page adds nothing to the status. */
  #excerpt(response: HttpResponse, text: string, body: Json | undefined): string {
    if (body !== undefined) return this.redactor.text(compactJson(this.redactor.json(body)));
    return mediaType(response) === "text/plain" ? this.redactor.text(text).trim() : "";
  }

  #meaning(response: HttpResponse): string {
    const { status } = response;
    if (status >= 300 && status < 400) return ", a redirect that is not followed; configure the final URL";
    if (status === 407) return ", the proxy wants credentials";
    if (status !== 401 && status !== 403) return "";
    const names = Object.keys(this.#headers).join(", ");
    const rejected = names ? `the server rejected the credentials (${names})` : "the server wants credentials";
    const challenge = response.header("www-authenticate") ?? "";
    const oauth = status === 401 &&
      (/resource_metadata|oauth/i.test(challenge) || (!names && /bearer/i.test(challenge)));
    return `, ${rejected}${oauth ? " and asks for OAuth, which is not supported yet" : ""}`;
  }
}
