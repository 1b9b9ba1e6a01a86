import process from "node:process";
import { count, printable } from "../../std/text.ts";
import type { VerifierKey } from "../../checkpoint/signed_note.ts";
import { nodeHashing } from "../../os/hashing.ts";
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
import { openStore } from "../../app/stores.ts";
import { DEFAULT_PORT } from "../../status/default_port.ts";
import { isPasskeyOrigin } from "../../std/passkey_line.ts";
import { EXPECTATION_FLAGS } from "../table/fleet.ts";

export async function run(args: Arguments): Promise<number> {
  if (variable(FOR_PROXY)) return await serveForProxy(print, warn);
  const port = args.port("port") ?? DEFAULT_PORT;
  const home = findHome(args), origin = readOrigin(args);
  const secrets = findSecret(args)?.spellings() ?? [];
  const salt = SecretSource.find(PII_SALT, home)?.text();
  let ownKeys: Promise<VerifierKey[]> | undefined;
  const content = await contentReaders(args);
  const fleet = await openFleet(args);
  const sources = fleet ? [] : await findSources(args, args.operands);
  const files = sources.map(({ name }) => name);
  // Logs in a store have no path, and any path leads to all of its requests.
  const paths = fleet ? [findLog(args)] : files;
  const stores = args.has("approvals")
    ? await Promise.all(paths.map((path) => openStore("person", path, home)))
    : undefined;
  try {
    const { token, origin: tokenOrigin } = statusToken(files[0], warn);
    const stopped = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
    const endpoint = await openEndpoint(port, {
      sources,
      fleet: fleet?.list,
      keys: { secrets, hashing: nodeHashing, otherSecrets: args.has("store") },
      checkpointKeys: () => ownKeys ??= findSignerKey(home).then((key) => key ? [key.verifier] : []),
      content,
      approvals: stores && { stores, origin },
      salt,
      token,
      proxy: undefined,
      writeFailure: () => Promise.resolve(files.map(whyNotWritable).find(Boolean)),
      openRequests: () => requestsOf(paths, home),
    });
    const logs = fleet ? "the store" : sources.length === 1 ? sources[0]?.name : count(sources.length, "log");
    warn(`serving ${logs} until Ctrl-C; the token is in ${tokenOrigin}`);
    if (origin) warn(`have the reverse proxy for ${origin} pass its requests to ${endpoint.url}`);
    if (secrets.length === 0 && !fleet) {
      warn("not verified: there is no secret; pass --secret-file, or set WARLOG_HMAC_SECRET");
    }
    // Passkeys work at a host's name, and not at an IP address.
    const page = stores ? `${origin ?? `http://localhost:${new URL(endpoint.url).port}`}/approvals` : endpoint.url;
    print(printable(`${page}?${new URLSearchParams({ token })}`));
    await stopped;
    endpoint.close();
    return 0;
  } finally {
    for (const each of [...sources, ...stores ?? [], fleet]) await each?.close();
  }
}

function readOrigin(args: Arguments): string | undefined {
  const text = args.text("origin")?.replace(/\/$/, "");
  if (text === undefined) return undefined;
  if (!args.has("approvals")) throw new UsageError("--origin goes with --approvals");
  if (isPasskeyOrigin(text)) return text;
  throw new UsageError("--origin must be https://NAME, in lower case, with a port if it has one and no path");
}

async function openFleet(
  args: Arguments,
): Promise<{ list: StatusSettings["fleet"]; close(): Promise<void> } | undefined> {
  if (!args.has("store")) {
    const idle = Object.keys(EXPECTATION_FLAGS).find((name) => args.has(name));
    if (idle) throw new UsageError(`--${idle} goes with --store`);
    return undefined;
  }
  const expected = await (await import("../fleet_flags.ts")).readExpectations(args);
  const { listFleet } = await import("../../app/status/fleet.ts");
  const reader = await (await import("../shipped_sources.ts")).openStoreReader(args, args.operands);
  return { list: () => listFleet(reader, expected), close: () => reader.close() };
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
