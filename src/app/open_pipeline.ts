import type { ApprovalStore } from "../approval/store.ts";
import type { ApprovalGate } from "../call/custom_gate.ts";
import { Executions } from "../call/describe.ts";
import { askGate, standingDecision, withMemoryLimit } from "../call/gate.ts";
import { Pins } from "../call/pins.ts";
import { Results } from "../call/results.ts";
import type { Identity } from "../home/identity.ts";
import { openLogFile } from "../log/node/file.ts";
import { beside } from "../log/node/side_path.ts";
import { type Durability, LogWriter } from "../log/writer.ts";
import { nodeHashing as hashing, sha256 } from "../os/hashing.ts";
import { alwaysRefused } from "../policy/decide.ts";
import type { Policy } from "../policy/policy.ts";
import type { Peer } from "../rpc/peer.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import type { Warn } from "../std/errors.ts";
import { canonicalBytes } from "../std/json.ts";
import { encode, quote } from "../std/text.ts";
import { approveCommand } from "./approve_command.ts";
import type { Pipeline } from "../call/pipeline.ts";
import { governCall } from "../call/govern.ts";

export interface PipelineSettings {
  readonly policy: Policy;
  readonly identity: Identity;
  readonly logPath: string;
  readonly durability: Durability;
  readonly rotateAt?: number;
  /** The server's name in the evidence. By default the mapping's `connector_id`. */
  readonly serverName?: string;
  /** Leaves tools that are always refused out of `tools/list`. */
  readonly hideRefused?: boolean;
  readonly gate?: ApprovalGate;
  readonly openStore: (logPath: string) => Promise<ApprovalStore>;
  readonly warn: Warn;
}

/** Opens the log, and all else that governs a call. The executable and the library both start here. */
export async function openPipeline(settings: PipelineSettings): Promise<{ pipeline: Pipeline; log: LogWriter }> {
  const { policy, identity: { secret, salt: _, ...actor }, logPath, durability, rotateAt, warn } = settings;
  const author = { tenantId: policy.tenantId, connector: policy.connector, ...actor };
  const writer = { author, hashing, warn, secret: encode(secret), durability, rotateAt };
  const log = await LogWriter.open(await openLogFile(logPath), writer);
  try {
    return { pipeline: await assemble(settings, log), log };
  } catch (error) {
    await log.close();
    throw error;
  }
}

async function assemble(settings: PipelineSettings, log: LogWriter): Promise<Pipeline> {
  const { policy, identity, logPath, hideRefused, gate, warn } = settings;
  const signed = policy.approvers.length > 0;
  if (gate && signed) throw new Error("Cannot start: a gate would take the place of the mapping's approvers");
  const server = settings.serverName ?? policy.connector.id;
  const executions = new Executions(policy, server, identity.salt, hashing);
  const pins = new Pins(policy, sha256, warn);
  const limiter = [...policy.tools.values()].some((tool) => tool.rateLimit)
    ? await (await import("../call/node/sqlite_rate_limiter.ts")).openRateLimiter(beside(logPath, "limits"))
    : undefined;
  const command = (id: string): string => approveCommand(logPath, id);
  const deps = { policy, server, log, executions, hashing, warn, command };
  const signedGate = signed
    ? new (await import("../approval/signed_gate.ts")).SignedGate({ ...deps, store: await settings.openStore(logPath) })
    : undefined;
  const warned = new BoundedMap<string, true>(1000);
  let around = (peer: Peer): Peer => peer;
  if (policy.prefetch) {
    const { prefetch } = policy;
    const { PrefetchingPeer } = await import("../prefetch/prefetching_peer.ts");
    const { patternFileAt } = await import("../prefetch/node/pattern_file.ts");
    around = (peer) =>
      new PrefetchingPeer(peer, {
        ...prefetch,
        notebook: patternFileAt(beside(logPath, `prefetch-${sha256(server).slice(0, 12)}`)),
        govern: (open) => governCall(open, pipeline),
        fingerprint: (value) => sha256(canonicalBytes([identity.salt, "habit", value])).slice(0, 32),
        subjects: () => executions.subjects(),
        warn,
      });
  }
  const pipeline: Pipeline = {
    policy,
    executions,
    gate: withMemoryLimit(gate ? askGate(gate, identity, warn) : signedGate?.gate ?? standingDecision),
    pins,
    limit: (tool, limit, spare) => limiter?.take(server, tool, limit, spare) ?? limit.perMs,
    log,
    results: new Results(policy.recordResults ? log : undefined, executions),
    listed: (tool) => pins.recordDefinition(tool) && !(hideRefused && alwaysRefused(policy, tool.name)),
    unmapped(tool): void {
      const name = quote(tool);
      if (!warned.has(name)) warn(`the tool ${name} is not in the mapping; its calls are forwarded with no record`);
      warned.set(name, true);
    },
    around,
    async close(): Promise<void> {
      await signedGate?.close();
      limiter?.close();
    },
  };
  return pipeline;
}
