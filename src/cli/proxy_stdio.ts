import process from "node:process";
import { sleep } from "../bytes/later.ts";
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

/** Relays between our own stdio and a server until the server has gone, and gives the exit status. */
export async function proxyStdio(args: Arguments, target: Target, stations: Stations | undefined): Promise<number> {
  const drainMs = args.duration("drain") ?? DEFAULT_DRAIN_MS;
  if (variable("BUN_OPTIONS")) warn("BUN_OPTIONS is set: whoever set it can run code inside this proxy");
  const upstream = await target.start();
  const stdio = new StreamChannel(process.stdin, process.stdout);
  const lines = linePeer(stdio, "client", maxMessage(args));
  const client = upstream.admission?.guard(lines) ?? lines;
  // No further call should run for a client that cannot hear its result.
  stdio.outputGone.then(() => client.stop());

  const gaveUp = Promise.withResolvers<void>();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      client.stop();
      upstream.interrupt(signal);
      sleep(GIVE_UP_MS).then(gaveUp.resolve);
    });
  }

  const relay = new Relay({ client, server: upstream.peer, stations, drainMs, warn });
  await Promise.race([relay.run(), gaveUp.promise]);
  const [status] = await Promise.all([upstream.finish(), Promise.race([client.end(), gaveUp.promise])]);
  return status;
}
