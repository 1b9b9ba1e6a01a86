import { type Launch, LaunchError, ServerProcess } from "../os/server_process.ts";
import { linePeer } from "../rpc/line_peer.ts";
import { DEFAULT_MAX_MESSAGE, type Peer } from "../rpc/peer.ts";
import type { Arguments } from "./arguments.ts";
import { Failure, UsageError } from "./errors.ts";
import { childEnvironment } from "./variables.ts";

/** A string cannot be much longer in every runtime, and a message is parsed as one. */
const LARGEST_MAX_MESSAGE = 256 * 1024 * 1024;

/** A server that has been started or connected to. */
export interface Upstream {
  readonly peer: Peer;
  /** Passes on a signal that we got, and ends the peer soon after. */
  interrupt(signal: NodeJS.Signals): void;
  /** Ends the server, and gives the status with which we should exit. */
  finish(): Promise<number>;
}

/** A server as the command line names it, checked but not yet started. */
export interface Target {
  /** Safe to show: it holds no argument and no credential. */
  readonly label: string;
  start(): Promise<Upstream>;
}

export function maxMessage(args: Arguments): number {
  const size = args.size("max-message") ?? DEFAULT_MAX_MESSAGE;
  if (size > LARGEST_MAX_MESSAGE) throw new UsageError("--max-message can be 256MiB at most");
  return size;
}

/** Undefined if the command line names no server. */
export function findTarget(args: Arguments): Target | undefined {
  const [command, ...rest] = args.server;
  if (!command) return undefined;
  return localTarget({ command, args: rest, env: childEnvironment() }, maxMessage(args));
}

export function requireTarget(args: Arguments): Target {
  const target = findTarget(args);
  if (!target) throw new UsageError(`no server is named; its command goes after "--"`);
  return target;
}

function localTarget(launch: Launch, limit: number): Target {
  return {
    label: launch.command,
    async start(): Promise<Upstream> {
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
