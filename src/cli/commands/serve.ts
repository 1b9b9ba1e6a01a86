import process from "node:process";
import { count, printable } from "../../bytes/text.ts";
import type { VerifierKey } from "../../log/note.ts";
import { nodeHashing } from "../../os/hashing.ts";
import { FileLogSource } from "../../os/log_source.ts";
import { whyNotWritable } from "../../os/writable.ts";
import type { Arguments } from "../arguments.ts";
import { findSignerKey } from "../checkpoint_key.ts";
import { findLog, Home } from "../home.ts";
import { findSources } from "../log_sources.ts";
import { PII_SALT, SecretSource } from "../secrets.ts";
import { readPort, statusToken } from "../status_access.ts";
import { serveForProxy } from "../status_child.ts";
import { openEndpoint, requestsOf } from "../status_endpoint.ts";
import { print, warn } from "../terminal.ts";
import { variable } from "../variables.ts";
import { FOR_PROXY } from "../status_pipe.ts";

const DEFAULT_PORT = 7433;

export async function run(args: Arguments): Promise<number> {
  if (variable(FOR_PROXY)) return await serveForProxy();
  const port = readPort(args, "port") ?? DEFAULT_PORT;
  const secrets = SecretSource.forReading(args)?.spellings() ?? [];
  const salt = SecretSource.find(PII_SALT, Home.givenOrDefault(args))?.text();
  let ownKeys: Promise<VerifierKey[]> | undefined;
  const sources = await findSources(args, args.operands);
  try {
    const files = sources.filter((source) => source instanceof FileLogSource).map(({ name }) => name);
    // Logs in a store have no path, and any path leads to all of its requests.
    const [first = findLog(args), ...others] = files;
    const { token, origin } = statusToken(files[0]);
    const stopped = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
    const endpoint = await openEndpoint(port, {
      sources,
      keys: { secrets, hashing: nodeHashing, otherSecrets: args.has("store") },
      checkpointKeys: () =>
        ownKeys ??= findSignerKey(Home.givenOrDefault(args)).then((key) => key ? [key.verifier] : []),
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
