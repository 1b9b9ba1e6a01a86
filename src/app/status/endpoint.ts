/**
 * Assembles the status endpoint. `serve` calls `openEndpoint` itself. `wrap --status` starts a second process
 * (`parent.ts`), which calls it (`child.ts`); `pipe.ts` describes what the two exchange.
 *
 * @module
 */
import { type HttpListener, listen } from "../../status/node/listen.ts";
import { FileEditDetector } from "../../status/node/log_changes.ts";
import { FileLogSource } from "../../log/node/source.ts";
import { statusApp } from "../../status/app.ts";
import { Monitor } from "../../status/monitor.ts";
import type { ListedRequest, StatusSettings } from "../../status/settings.ts";
import { LogVerification } from "../../verify/node/log_verification.ts";
import { type Trust, withMachineKeys } from "../../verify/report.ts";
import { listOpenRequests } from "../stores.ts";
import { approveCommand } from "../approve_command.ts";
import type { Home } from "../../home/home.ts";

interface EndpointSettings extends Omit<StatusSettings, "verification" | "editDetector"> {
  /** The keys of the logs' checkpoints. If it rejects, a log with a checkpoint is `unreadable`, as for `verify`. */
  readonly checkpointKeys: Trust["keys"];
}

/** Listens, and only then starts to verify. Throws if the port cannot be had. */
export async function openEndpoint(port: number, settings: EndpointSettings): Promise<HttpListener> {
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
    verification: (source) => new LogVerification(source, withMachineKeys(trust, source)),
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
export async function requestsOf(paths: readonly string[], home?: Home): Promise<ListedRequest[]> {
  const found = new Map<string, ListedRequest>();
  for (const path of paths) {
    for (const request of await listOpenRequests(path, home)) {
      found.set(request.nonce, { ...request, command: approveCommand(path, request.requestId) });
    }
  }
  return [...found.values()];
}
