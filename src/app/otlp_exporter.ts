import { sleep } from "../std/async.ts";
import { Failure, type Warn } from "../std/errors.ts";
import { causeOf, count, quote } from "../std/text.ts";
import { variable } from "../os/env.ts";
import { nodeHashing } from "../os/hashing.ts";
import type { Call } from "../query/call.ts";
import { decodePartialSuccess, encodeSpans } from "../query/otlp.ts";
import { toSpan } from "../query/span.ts";
import { readBody } from "../remote/bodies.ts";
import { isHeaderName } from "../remote/header_names.ts";
import { type HeaderMap, type Http, mediaType, succeeded } from "../remote/http.ts";
import { headerValue } from "../remote/node/address.ts";
import { httpClient } from "../remote/node/http_client.ts";
import { isLoopback, proxyFor } from "../remote/node/http_proxy.ts";
import { NAME, VERSION } from "../version.ts";

const PROTOBUF = "application/x-protobuf";
const TRACES_PATH = "/v1/traces";
const HEADER_VARIABLES = ["OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS"];
const SPANS_PER_REQUEST = 512;
const MAX_ANSWER = 4 * 1024 * 1024;
const TIMEOUT_MS = 10_000;
/** OTLP forbids repeating a request after any other status. */
const RETRYABLE = [429, 502, 503, 504];
const FIRST_RETRY_MS = 250, LONGEST_RETRY_MS = 30_000, LONGEST_RETRY_AFTER_MS = 3_600_000;
/** How often a run that does not follow tries one request. */
const SINGLE_RUN_TRIES = 5;

interface Retry {
  readonly cause: string;
  readonly afterMs?: number;
}

/** Sends calls as spans, by OTLP over HTTP in protobuf. */
export class OtlpExporter {
  readonly #url: URL;
  readonly #headers: HeaderMap;
  readonly #http: Http;
  readonly #tries: number;
  readonly #warn: Warn;

  private constructor(url: URL, headers: HeaderMap, http: Http, tries: number, warn: Warn) {
    this.#url = url;
    this.#headers = headers;
    this.#http = http;
    this.#tries = tries;
    this.#warn = warn;
  }

  /** `address` is the receiver's base URL, or its whole URL for traces. An `endless` feed waits out any outage. */
  static async open(address: URL, given: HeaderMap, endless: boolean, warn: Warn): Promise<OtlpExporter> {
    const url = new URL(address), path = url.pathname.replace(/\/+$/, "");
    url.pathname = path.endsWith(TRACES_PATH) ? path : path + TRACES_PATH;
    const headers = { ...standardHeaders(), ...given };
    if (url.protocol === "http:" && Object.keys(headers).length > 0 && !isLoopback(url)) {
      warn(`the headers will cross the network unencrypted to ${url.origin}; use https://`);
    }
    const http = await httpClient(url, proxyFor(url), `${NAME}/${VERSION}`);
    const tries = endless ? Infinity : SINGLE_RUN_TRIES;
    return new OtlpExporter(url, { ...headers, "content-type": PROTOBUF }, http, tries, warn);
  }

  /** Resolves once the receiver has taken the calls. If it throws, the caller must not move its cursor. */
  async send(calls: readonly Call[]): Promise<void> {
    for (let at = 0; at < calls.length; at += SPANS_PER_REQUEST) {
      const spans = calls.slice(at, at + SPANS_PER_REQUEST).map((call) => toSpan(call, nodeHashing));
      await this.#deliver(encodeSpans(await Promise.all(spans)));
    }
  }

  async #deliver(body: Uint8Array): Promise<void> {
    let told: string | undefined;
    for (let tries = 1, pause = FIRST_RETRY_MS;; tries++, pause = Math.min(pause * 2, LONGEST_RETRY_MS)) {
      const retry = await this.#post(body);
      if (!retry) return told === undefined ? undefined : this.#warn("sending spans again");
      if (tries === this.#tries) throw new Failure(`Cannot send spans: ${retry.cause}`);
      if (retry.cause !== told) this.#warn(`Cannot send spans: ${told = retry.cause}; trying again`);
      await sleep(Math.max(retry.afterMs ?? 0, pause * (0.5 + Math.random() / 2)));
    }
  }

  /** Undefined once the receiver has taken the request. */
  async #post(body: Uint8Array): Promise<Retry | undefined> {
    const url = this.#url, signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await this.#http({ method: "POST", url, headers: this.#headers, body, signal }).catch(causeOf);
    if (typeof response === "string") {
      return { cause: signal.aborted ? `${url.host} gave no answer in ${TIMEOUT_MS / 1000} s` : response };
    }
    // A login page or a web server's default page answers 200 too, and stores nothing.
    const isPage = succeeded(response) && mediaType(response) === "text/html";
    if (!succeeded(response) || isPage) {
      response.discard();
      const cause = `${url.host} answered ${isPage ? "with a web page" : `HTTP ${response.status}`}`;
      if (RETRYABLE.includes(response.status)) return { cause, afterMs: retryAfter(response.header("retry-after")) };
      throw new Failure(`Cannot send spans: ${cause}`, {
        hint: "check that the URL takes OTLP over HTTP, and the headers; with --cursor, the next run sends these calls",
      });
    }
    const answer = await readBody(response, MAX_ANSWER).catch(() => undefined);
    if (!answer) return { cause: `the answer of ${url.host} was cut short` };
    if (mediaType(response) === PROTOBUF) this.#tellRejected(answer);
    return undefined;
  }

  /** The receiver does not say which spans it rejected, and they must not be sent again. */
  #tellRejected(answer: Uint8Array): void {
    try {
      const { rejected, message } = decodePartialSuccess(answer);
      const what = rejected > 0 ? `rejected ${count(rejected, "span")}` : "warns";
      if (rejected > 0 || message) this.#warn(`${this.#url.host} ${what}${message && `: ${quote(message)}`}`);
    } catch {
      this.#warn(`${this.#url.host} took the spans, with an answer that is not OTLP`);
    }
  }
}

/** The wait that a `Retry-After` header asks for, in seconds or as a date. */
function retryAfter(header = ""): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.min(ms, LONGEST_RETRY_AFTER_MS);
}

/** The headers in OpenTelemetry's own variable: `a=b,c=d`, with percent-encoded values. */
function standardHeaders(): HeaderMap {
  const name = HEADER_VARIABLES.find((each) => variable(each)?.trim());
  if (name === undefined) return {};
  return Object.fromEntries(
    (variable(name) ?? "").split(",").filter((pair) => pair.trim()).map((pair) => {
      const [, header = "", value = ""] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(pair) ?? [];
      if (!isHeaderName(header)) {
        throw new Failure(`Cannot use ${name}: it must be NAME=VALUE pairs with commas between`);
      }
      const decoded = value.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
      return [header.toLowerCase(), headerValue(decoded, name)];
    }),
  );
}
