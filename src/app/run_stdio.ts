import process from "node:process";
import { sleep, within } from "../std/async.ts";
import { StreamChannel } from "../os/stream_channel.ts";
import { Relay } from "../relay/relay.ts";
import { linePeer } from "../rpc/line_peer.ts";
import type { Target } from "./upstream.ts";
import { variable } from "../os/env.ts";
import type { Warn } from "../std/errors.ts";
import type { Audit } from "./open_audit.ts";

/** After a signal, the most that we wait for a client that does not read. */
const GIVE_UP_MS = 4000;
/** After a signal, how long open calls get to end before the log is completed. Claude Code kills us after 500 ms. */
const LAST_REPLIES_MS = 100;

export interface StdioSettings {
  readonly target: Target;
  /** After the client's end of input, how long to wait for the next reply. */
  readonly drainMs: number;
  readonly maxMessage: number;
  readonly warn: Warn;
}

/**
 * Relays between our own stdio and a server until the server has gone, closes `audit`, and gives the exit status.
 * Without an audit, nothing is governed or recorded.
 */
export async function runStdio(settings: StdioSettings, audit: Audit | undefined): Promise<number> {
  try {
    return await relayStdio(settings, audit);
  } finally {
    await audit?.close();
  }
}

async function relayStdio(
  { target, drainMs, maxMessage, warn }: StdioSettings,
  audit: Audit | undefined,
): Promise<number> {
  if (variable("BUN_OPTIONS")) warn("BUN_OPTIONS is set: whoever set it can run code inside this proxy");
  const upstream = await target.start();
  const stdio = new StreamChannel(process.stdin, process.stdout);
  const lines = linePeer(stdio, "client", maxMessage);
  const client = upstream.keyCheck?.guard(lines) ?? lines;
  // No further call should run for a client that cannot hear its result.
  stdio.outputGone.then(() => client.stop());

  const relay = new Relay({ client, server: upstream.peer, pipeline: audit?.pipeline, drainMs, warn });
  const relayed = relay.run();
  const gaveUp = Promise.withResolvers<void>();
  let recording: Promise<void> | undefined;
  const recordEverything = async (): Promise<void> => {
    if (await within(LAST_REPLIES_MS, relayed)) return;
    await relay.recordOpenCalls();
    await audit?.close();
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      client.stop();
      upstream.interrupt(signal);
      recording ??= recordEverything();
      sleep(GIVE_UP_MS).then(gaveUp.resolve);
    });
  }

  await Promise.race([relayed, gaveUp.promise]);
  await recording;
  // The server may take seconds to exit, and we may be killed meanwhile.
  await audit?.close();
  const [status] = await Promise.all([upstream.finish(), Promise.race([client.end(), gaveUp.promise])]);
  return status;
}
