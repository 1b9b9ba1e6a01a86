import { existsSync } from "node:fs";
import type { Home } from "../home/home.ts";
import { quote } from "../std/text.ts";
import { type Launch, LaunchError, ServerProcess } from "../os/server_process.ts";
import type { KeyCheck } from "../remote/key_check.ts";
import { linePeer } from "../rpc/line_peer.ts";
import type { Peer } from "../rpc/peer.ts";
import { Failure, type Warn } from "../std/errors.ts";
import type { RemoteEntry } from "./server_entry.ts";

export interface Remote extends RemoteEntry {
  readonly validateUrl: URL | undefined;
  readonly maxMessage: number;
  readonly timeoutMs: number | undefined;
}

/** Where a remote server's OAuth tokens are kept. */
export interface TokenHome {
  readonly home: Home;
  /** The command that puts them there, for error messages. */
  readonly loginCommand: string;
}

/** A server that has been started or connected to. */
export interface Upstream {
  readonly peer: Peer;
  /** Set if a validation service must accept the credentials before anything is sent. */
  readonly keyCheck?: KeyCheck;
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

export function remoteTarget(remote: Remote, tokenHome: TokenHome, warn: Warn): Target {
  // A path or a query may hold a key.
  return {
    label: remote.url.origin,
    remote: true,
    async start(): Promise<Upstream> {
      const { connectRemote, homeTokens } = await import("./remote_upstream.ts");
      return await connectRemote(remote, warn, homeTokens(remote.url, tokenHome, warn));
    },
  };
}

export function localTarget(launch: Launch, limit: number): Target {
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
