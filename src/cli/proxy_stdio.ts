import process from "node:process";
import { sleep, within } from "../bytes/later.ts";
import { StreamChannel } from "../os/stream_channel.ts";
import type { Stations } from "../proxy/call.ts";
import { DEFAULT_DRAIN_MS, Relay } from "../proxy/relay.ts";
import { linePeer } from "../rpc/line_peer.ts";
import type { Arguments } from "./arguments.ts";
import { warn } from "./terminal.ts";
import { maxMessage, type Target } from "./upstream.ts";
import { variable } from "./variables.ts";

/** After a signal, the most that we wait for a client that does not read. */
const GIVE_UP_MS = 4000;
/** After a signal, how long open calls get to end before the log is completed. Claude Code kills us after 500 ms. */
const LAST_REPLIES_MS = 100;

/** Relays between our own stdio and a server until the server has gone, and gives the exit status. */
export async function proxyStdio(
  args: Arguments,
  target: Target,
  stations: Stations | undefined,
  closeLog?: () => Promise<void>,
): Promise<number> {
  const drainMs = args.duration("drain") ?? DEFAULT_DRAIN_MS;
  if (variable("BUN_OPTIONS")) warn("BUN_OPTIONS is set: whoever set it can run code inside this proxy");
  const upstream = await target.start();
  const stdio = new StreamChannel(process.stdin, process.stdout);
  const lines = linePeer(stdio, "client", maxMessage(args));
  const client = upstream.admission?.guard(lines) ?? lines;
  // No further call should run for a client that cannot hear its result.
  stdio.outputGone.then(() => client.stop());

  const relay = new Relay({ client, server: upstream.peer, stations, drainMs, warn });
  const relayed = relay.run();
  const gaveUp = Promise.withResolvers<void>();
  let recording: Promise<void> | undefined;
  const recordEverything = async (): Promise<void> => {
    if (await within(LAST_REPLIES_MS, relayed)) return;
    await relay.recordOpenCalls();
    await closeLog?.();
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
  await closeLog?.();
  const [status] = await Promise.all([upstream.finish(), Promise.race([client.end(), gaveUp.promise])]);
  return status;
}
