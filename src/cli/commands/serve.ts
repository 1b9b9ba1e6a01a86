import process from "node:process";
import { count, printable } from "../../std/text.ts";
import type { VerifierKey } from "../../checkpoint/signed_note.ts";
import { nodeHashing } from "../../os/hashing.ts";
import { FileLogSource } from "../../log/node/source.ts";
import { whyNotWritable } from "../../log/node/writable.ts";
import type { Arguments } from "../arguments.ts";
import { findSignerKey } from "../../home/checkpoint_key.ts";
import { findSources } from "../log_sources.ts";
import { PII_SALT, SecretSource } from "../../home/secrets.ts";
import { statusToken } from "../../app/status/token.ts";
import { serveForProxy } from "../../app/status/child.ts";
import { openEndpoint, requestsOf } from "../../app/status/endpoint.ts";
import { print, warn } from "../terminal.ts";
import { variable } from "../../os/env.ts";
import { FOR_PROXY } from "../../app/status/pipe.ts";
import { findHome, findLog, findSecret } from "../home_flags.ts";

import { UsageError } from "../../std/errors.ts";
import type { StatusSettings } from "../../status/settings.ts";
import type { ContentReader } from "../../content/reader.ts";

const DEFAULT_PORT = 7433;

export async function run(args: Arguments): Promise<number> {
  if (variable(FOR_PROXY)) return await serveForProxy(print, warn);
  const port = args.port("port") ?? DEFAULT_PORT;
  const secrets = findSecret(args)?.spellings() ?? [];
  const salt = SecretSource.find(PII_SALT, findHome(args))?.text();
  let ownKeys: Promise<VerifierKey[]> | undefined;
  const content = await contentReaders(args);
  const sources = await findSources(args, args.operands);
  try {
    const files = sources.filter((source) => source instanceof FileLogSource).map(({ name }) => name);
    // Logs in a store have no path, and any path leads to all of its requests.
    const [first = findLog(args), ...others] = files;
    const { token, origin } = statusToken(files[0], warn);
    const stopped = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
    const endpoint = await openEndpoint(port, {
      sources,
      keys: { secrets, hashing: nodeHashing, otherSecrets: args.has("store") },
      checkpointKeys: () => ownKeys ??= findSignerKey(findHome(args)).then((key) => key ? [key.verifier] : []),
      content,
      salt,
      token,
      proxy: undefined,
      writeFailure: () => Promise.resolve(files.map(whyNotWritable).find(Boolean)),
      openRequests: () => requestsOf([first, ...others]),
    });
    const logs = sources.length === 1 ? sources[0]?.name : count(sources.length, "log");
    warn(`serving ${logs} until Ctrl-C; the token is in ${origin}`);
    if (secrets.length === 0) warn("not verified: there is no secret; pass --secret-file, or set WARLOG_HMAC_SECRET");
    print(printable(`${endpoint.url}?${new URLSearchParams({ token })}`));
    await stopped;
    endpoint.close();
    return 0;
  } finally {
    for (const source of sources) await source.close();
  }
}

async function contentReaders(args: Arguments): Promise<StatusSettings["content"]> {
  if (!args.has("content")) {
    if (args.has("identity")) throw new UsageError("--identity needs --content");
    return undefined;
  }
  const identities = await (await import("../../home/content_key.ts")).findIdentities(
    args.list("identity"),
    findHome(args),
  );
  if (identities.length === 0) warn("there is no key that opens the content; pass --identity FILE");
  const { openContentReader } = await import("../../home/content_reader.ts");
  const readers = new Map<string, ContentReader>();
  return (log) => {
    const reader = readers.get(log.name) ?? openContentReader({ identities, log });
    readers.set(log.name, reader);
    return reader;
  };
}
