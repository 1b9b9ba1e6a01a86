import { composeMessage, type OutgoingNotice, webhookBody } from "../../notify/message.ts";
import { runCommand } from "../../notify/node/run_command.ts";
import type { Notice } from "../../notify/notification.ts";
import type { NotifySettings } from "../../policy/policy.ts";
import { readSmallFile } from "../../os/files.ts";
import { JSON_TYPE, succeeded } from "../../remote/http.ts";
import { parseUrl, takeLogin } from "../../remote/node/address.ts";
import { httpClient } from "../../remote/node/http_client.ts";
import { proxyFor } from "../../remote/node/http_proxy.ts";
import { DEFAULT_PORT } from "../../status/default_port.ts";
import { causeOf, decodeFile, encode } from "../../std/text.ts";
import { NAME, VERSION } from "../../version.ts";

const POST_TIMEOUT_MS = 10_000;
const MAX_URL_FILE = 64 * 1024;

/** Sends one message. A command runs in `folder`, and never in the agent's. What it throws holds no part of a URL. */
export async function deliver(
  target: NotifySettings,
  notifications: readonly [Notice, ...Notice[]],
  folder: string,
): Promise<void> {
  const message = composeMessage(notifications, target.link ?? localLink(notifications));
  if (target.command) await runCommand(target.command, message, folder);
  else if (target.urlFile) await post(readUrl(target.urlFile), message);
}

/** The page of `serve --approvals`. Passkeys work at `localhost`, and not at an IP address. */
function localLink([{ event, id }, second]: readonly [Notice, ...Notice[]]): string {
  return `http://localhost:${DEFAULT_PORT}/${event === "approval" ? `approvals${second ? "" : `#${id}`}` : ""}`;
}

/** The file is read for each try, so that a corrected URL takes effect. */
function readUrl(path: string): URL {
  const lines = decodeFile(readSmallFile(path, MAX_URL_FILE), path).split(/[\r\n]/).filter((line) =>
    /^\s*[^\s#]/.test(line)
  );
  if (lines.length !== 1) throw new Error(`the file must hold one URL, and has ${lines.length} lines of text`);
  return parseUrl(lines[0] ?? "", "the file's text");
}

async function post(url: URL, message: OutgoingNotice): Promise<void> {
  const headers = { ...takeLogin(url), "content-type": JSON_TYPE };
  const body = encode(JSON.stringify(webhookBody(message, url)));
  const signal = AbortSignal.timeout(POST_TIMEOUT_MS);
  const http = await httpClient(url, proxyFor(url), `${NAME}/${VERSION}`);
  const response = await http({ method: "POST", url, headers, body, signal }).catch((error) => {
    if (signal.aborted) throw new Error(`it did not answer within ${POST_TIMEOUT_MS / 1000} s`);
    // With some services the host's name is the whole secret.
    throw new Error(causeOf(error).replaceAll(url.host, "its host").replaceAll(url.hostname, "its host"));
  });
  response.discard();
  // A redirect is not followed: it would send the message to an address that the operator did not name.
  if (!succeeded(response)) throw new Error(`it answered with HTTP ${response.status}`);
}
