import { facilitiesOf } from "../os/facilities.ts";
import { listen, type Listener } from "../os/listen.ts";
import { FileEditDetector } from "../os/log_changes.ts";
import { FileLogSource } from "../os/log_source.ts";
import { statusApp } from "../status/app.ts";
import { Monitor } from "../status/monitor.ts";
import type { OpenRequest, StatusSettings } from "../status/ports.ts";
import { LogVerification } from "./log_verification.ts";
import { listOpenRequests } from "./open_requests.ts";
import type { Trust } from "./verification_types.ts";

interface EndpointSettings extends Omit<StatusSettings, "verification" | "editDetector"> {
  /** The keys of the logs' checkpoints. If it rejects, a log with a checkpoint is `unreadable`, as for `verify`. */
  readonly checkpointKeys: Trust["keys"];
}

/** Listens, and only then starts to verify. Throws if the port cannot be had. */
export async function openEndpoint(port: number, settings: EndpointSettings): Promise<Listener> {
  const { keys: { secrets, otherSecrets }, checkpointKeys } = settings;
  // The settings of `verify --skip-archived`.
  const trust: Trust = {
    secrets: () => secrets.length > 0 ? secrets : "no secret",
    keys: checkpointKeys,
    needsCheckpoint: false,
    checkpoints: [],
    head: undefined,
    approvals: undefined,
    skipArchived: true,
    otherSecrets,
    mayBeProof: () => false,
  };
  const monitor = await Monitor.open({
    ...settings,
    verification: (source) => new LogVerification(source, trust),
    editDetector: (source) => source instanceof FileLogSource ? new FileEditDetector(source.name) : undefined,
  });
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
