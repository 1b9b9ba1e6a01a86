import { facilitiesOf } from "../os/facilities.ts";
import { listen, type Listener } from "../os/listen.ts";
import { statusApp } from "../status/app.ts";
import { Monitor } from "../status/monitor.ts";
import type { OpenRequest, StatusSettings } from "../status/ports.ts";
import { listOpenRequests } from "./open_requests.ts";

/** Listens, and only then starts to verify. Throws if the port cannot be had. */
export async function openEndpoint(port: number, settings: StatusSettings): Promise<Listener> {
  const monitor = await Monitor.open(settings);
  const listener = await listen(port, statusApp(monitor));
  const stop = new AbortController();
  void monitor.run(stop.signal);
  return {
    url: listener.url,
    close(): void {
      stop.abort();
      listener.close();
    },
  };
}

/** The open approval requests of the logs at these paths. */
export async function requestsOf(paths: readonly string[]): Promise<OpenRequest[]> {
  const found = new Map<string, OpenRequest>();
  for (const path of paths) {
    for (const request of await listOpenRequests(path)) {
      found.set(request.nonce, { ...request, command: facilitiesOf(path).command(request.requestId) });
    }
  }
  return [...found.values()];
}
