import { httpClient } from "../os/http_client.ts";
import { exitStatus } from "../os/server_process.ts";
import { Admission } from "../rpc/http/admission.ts";
import type { HeaderMap, Http } from "../rpc/http/http.ts";
import { HttpPeer } from "../rpc/http/http_peer.ts";
import { Origin } from "../rpc/http/origin.ts";
import { Scrubber } from "../rpc/http/scrubber.ts";
import { validate } from "../rpc/http/validator.ts";
import { NAME, VERSION } from "../version.ts";
import { isLoopback, proxyFor } from "./proxy_variables.ts";
import { warn } from "./terminal.ts";
import type { Remote, Upstream } from "./upstream.ts";
import { variable } from "./variables.ts";

/** Sets up the connection to a remote server. Nothing is sent until the client's first message. */
export async function connectRemote(remote: Remote): Promise<Upstream> {
  const { url, headers, validateUrl, transport, maxMessage, timeoutMs } = remote;
  const urls = validateUrl ? [url, validateUrl] : [url];
  const scrubber = new Scrubber([...Object.values(headers), ...urls.flatMap(secretsIn)]);
  let http = await clientFor(url, headers);
  let admission: Admission | undefined;
  if (validateUrl) {
    const service = new Origin({ url: validateUrl, headers, scrubber, http: await clientFor(validateUrl, headers) });
    const gate = admission = new Admission(() => validate(service, timeoutMs), warn);
    const send = http;
    // `Admission.guard` blocks the client's requests. This blocks the proxy's own.
    http = (request) => gate.passed ? send(request) : Promise.reject(new Error("validation has not passed"));
  }
  const origin = new Origin({ url, headers, http, scrubber });
  const peer = new HttpPeer({ origin, transport, maxMessage, timeoutMs, warn });
  let status = 0;
  return {
    peer,
    admission,
    interrupt(signal): void {
      status = exitStatus(null, signal);
      peer.stop();
    },
    finish: () => peer.close().then(() => status),
  };
}

/** Some services put the key in the query, or in a long segment of the path. */
function secretsIn({ search, searchParams, pathname }: URL): string[] {
  return [search.slice(1), ...searchParams.values(), ...pathname.split("/").filter((part) => part.length >= 20)];
}

function clientFor(url: URL, headers: HeaderMap): Promise<Http> {
  const exposed = [...Object.keys(headers), ...url.search ? ["the URL's query"] : []];
  if (url.protocol === "http:" && exposed.length > 0 && !isLoopback(url)) {
    warn(`credentials (${exposed.join(", ")}) will cross the network unencrypted to ${url.origin}; use https://`);
  }
  if (url.protocol === "https:" && variable("NODE_TLS_REJECT_UNAUTHORIZED") === "0") {
    warn(`NODE_TLS_REJECT_UNAUTHORIZED is ignored: the certificate of ${url.origin} is checked`);
  }
  return httpClient(url, proxyFor(url), `${NAME}/${VERSION}`);
}
