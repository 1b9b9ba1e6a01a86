import { existsSync } from "node:fs";
import { quote } from "../bytes/text.ts";
import { type Launch, LaunchError, ServerProcess } from "../os/server_process.ts";
import type { Admission } from "../rpc/http/admission.ts";
import { linePeer } from "../rpc/line_peer.ts";
import { DEFAULT_MAX_MESSAGE, type Peer } from "../rpc/peer.ts";
import type { Arguments } from "./arguments.ts";
import { Failure, UsageError } from "./errors.ts";
import { headersFromVariables, parseUrlArgument } from "./remote_address.ts";
import { readServerEntry, type RemoteEntry } from "./server_entry.ts";
import { childEnvironment } from "./variables.ts";

/** A message is parsed as one string, and some runtimes cannot hold a much longer one. */
const LARGEST_MAX_MESSAGE = 256 * 1024 * 1024;
/** Timers overflow at 2^31 ms, just under 25 days. */
const LONGEST_TIMEOUT_MS = 24 * 86_400_000;
const REMOTE_ONLY: readonly string[] = ["transport", "header-env", "bearer-env", "validate-url", "request-timeout"];

export interface Remote extends RemoteEntry {
  readonly validateUrl: URL | undefined;
  readonly maxMessage: number;
  readonly timeoutMs: number | undefined;
}

/** A server that has been started or connected to. */
export interface Upstream {
  readonly peer: Peer;
  /** Set if a validation service must accept the credentials before anything is sent. */
  readonly admission?: Admission;
  /** Forwards a signal that the proxy received, and ends the peer soon after. */
  interrupt(signal: NodeJS.Signals): void;
  /** Ends the server, and returns the proxy's exit status. */
  finish(): Promise<number>;
}

/** A server as the command line names it, checked but not yet started. */
export interface Target {
  /** Safe to show: it holds no argument and no credential. */
  readonly label: string;
  readonly remote: boolean;
  start(): Promise<Upstream>;
}

export function maxMessage(args: Arguments): number {
  const size = args.size("max-message") ?? DEFAULT_MAX_MESSAGE;
  if (size > LARGEST_MAX_MESSAGE) throw new UsageError("--max-message can be 256MiB at most");
  return size;
}

/** Undefined if the command line names no server. */
export function findTarget(args: Arguments): Target | undefined {
  const server = findServer(args);
  if (server && "url" in server) {
    const headers = { ...server.headers, ...headersFromVariables(args.list("header-env"), args.text("bearer-env")) };
    const service = args.text("validate-url");
    const validateUrl = service === undefined ? undefined : parseUrlArgument(service, "--validate-url");
    return remoteTarget(args, { ...server, headers }, validateUrl);
  }
  const idle = REMOTE_ONLY.find((name) => args.has(name));
  if (idle !== undefined) throw new UsageError(`--${idle} is for a remote server, which --url names`);
  return server && localTarget(server, maxMessage(args));
}

function findServer(args: Arguments): Launch | RemoteEntry | undefined {
  const [[command, ...rest], url, entry] = [args.server, args.text("url"), args.text("server-env")];
  if ([command, url, entry].filter((way) => way).length > 1) {
    throw new UsageError(`name the server in one way only: after "--", with --url or with --server-env`);
  }
  if (entry !== undefined) return readServerEntry(entry);
  if (url !== undefined) return { url: parseUrlArgument(url, "--url"), transport: "auto", headers: {} };
  return command ? { command, args: rest, env: childEnvironment() } : undefined;
}

export function remoteTarget(args: Arguments, entry: RemoteEntry, validateUrl: URL | undefined): Target {
  const transport = (["auto", "http", "sse"] as const).find((name) => name === args.text("transport")) ??
    entry.transport;
  const timeoutMs = args.duration("request-timeout") || undefined;
  if (timeoutMs && timeoutMs > LONGEST_TIMEOUT_MS) throw new UsageError("--request-timeout can be 24d at most");
  const remote = { ...entry, transport, validateUrl, timeoutMs, maxMessage: maxMessage(args) };
  // A path or a query may hold a key.
  return {
    label: entry.url.origin,
    remote: true,
    start: async () => (await import("./remote_upstream.ts")).connectRemote(remote),
  };
}

export function requireTarget(args: Arguments): Target {
  const target = findTarget(args);
  if (!target) throw new UsageError(`no server is named; its command goes after "--", or its address after --url`);
  return target;
}

function localTarget(launch: Launch, limit: number): Target {
  return {
    label: launch.command,
    remote: false,
    async start(): Promise<Upstream> {
      if (launch.cwd !== undefined && !existsSync(launch.cwd)) {
        throw new Failure(`Cannot start ${quote(launch.command)}: its folder ${quote(launch.cwd)} does not exist`);
      }
      try {
        // Otherwise a Python server keeps its replies in a buffer.
        const server = await ServerProcess.start({ ...launch, env: { ...launch.env, PYTHONUNBUFFERED: "1" } });
        const peer = linePeer(server, "server", limit);
        return { peer, interrupt: (signal) => server.stop(signal), finish: () => server.finish() };
      } catch (error) {
        throw error instanceof LaunchError ? new Failure(error.message, { status: error.status }) : error;
      }
    },
  };
}
