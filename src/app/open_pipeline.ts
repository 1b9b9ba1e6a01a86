/**
 * Puts the parts together: plain settings in, a running proxy out. `openPipeline` is the one assembly, for the
 * executable and for the library. `open_audit.ts` adds what only the executable has: variables, a home, a policy that
 * follows its files, checkpoints and other background work. `run_stdio.ts` then connects a client to a server.
 *
 * @module
 */

import type { SignedGate } from "../approval/signed_gate.ts";
import type { ApprovalStore } from "../approval/store.ts";
import type { CallContext } from "../call/context.ts";
import type { ApprovalGate } from "../call/custom_gate.ts";
import { type ContentSealer, Executions } from "../call/describe.ts";
import { askGate, type Gate, standingDecision, withMemoryLimit } from "../call/gate.ts";
import { toolListsBeside } from "../call/node/tool_lists.ts";
import { Pins } from "../call/pins.ts";
import type { Pipeline } from "../call/pipeline.ts";
import type { RateLimiter } from "../call/rate_limiter.ts";
import { Results } from "../call/results.ts";
import { ToolHistory } from "../call/tool_history.ts";
import type { Identity } from "../home/identity.ts";
import type { Log } from "../log/event.ts";
import { openLogFile } from "../log/node/file.ts";
import { beside } from "../log/node/side_path.ts";
import { type Durability, LogWriter } from "../log/writer.ts";
import { nodeHashing as hashing, sha256 } from "../os/hashing.ts";
import { alwaysRefused } from "../policy/decide.ts";
import type { Policy } from "../policy/policy.ts";
import type { Response } from "../rpc/message.ts";
import { Lazy } from "../std/async.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import type { Warn } from "../std/errors.ts";
import { causeOf, encode, quote } from "../std/text.ts";
import { approveCommand } from "./approve_command.ts";
import type { Enforceable } from "../call/screen.ts";

interface LogSettings {
  readonly identity: Identity;
  readonly logPath: string;
  readonly durability: Durability;
  readonly rotateAt?: number;
  readonly warn: Warn;
}

export interface PipelineSettings extends Pick<LogSettings, "identity" | "logPath" | "warn"> {
  readonly log: Log;
  readonly policy: () => Policy;
  readonly sealer?: () => ContentSealer | undefined;
  readonly context?: CallContext;
  readonly hasHome?: boolean;
  /** Set for a host's hook. It governs one call, so it opens only the stores that this call needs. */
  readonly via?: "hook";
  readonly canEnforce?: Enforceable;
  /** Leaves tools that are always refused out of `tools/list`. */
  readonly hideRefused?: boolean;
  readonly gate?: ApprovalGate;
  readonly openStore: (logPath: string) => Promise<ApprovalStore>;
}

/** Opens the log for rows of the mapping's tenant and connector. */
export async function openLog(
  { identity: { secret, salt: _, ...actor }, logPath, ...settings }: LogSettings,
  { tenantId, connector }: Pick<Policy, "tenantId" | "connector">,
): Promise<LogWriter> {
  const author = { tenantId, connector, ...actor };
  return await LogWriter.open(await openLogFile(logPath), { ...settings, author, hashing, secret: encode(secret) });
}

/** Opens all that governs a call. */
export async function openPipeline(settings: PipelineSettings): Promise<Pipeline> {
  const { log, policy, identity, logPath, hideRefused, gate, via, warn } = settings;
  const { server, connector, approvers, tools, prefetch } = policy();
  if (gate && approvers.length > 0) {
    throw new Error("Cannot start: a gate would take the place of the mapping's approvers");
  }
  const { context = {}, sealer = () => undefined } = settings;
  const executions = new Executions({ salt: identity.salt, hashing, connector, context, via, sealer });
  const results = new Results({ log, executions, policy, canEnforce: settings.canEnforce ?? "deny", warn });
  const store = toolListsBeside(logPath, server);
  const toolHistory = new ToolHistory({ log, policy, store, client: () => executions.client, warn });
  const pins = new Pins(policy, sha256, warn, (all) => toolHistory.sawPage(all, { first: true, last: true }));

  const limiter = new Lazy<RateLimiter>(async () =>
    await (await import("../call/node/sqlite_rate_limiter.ts")).openRateLimiter(beside(logPath, "limits"))
  );
  const signedGate = new Lazy<SignedGate>(async () => {
    const { SignedGate } = await import("../approval/signed_gate.ts");
    const command = (id: string): string => approveCommand(logPath, id);
    return new SignedGate({
      policy,
      server,
      log,
      executions,
      hashing,
      warn,
      command,
      requester: identity.actorId,
      store: await settings.openStore(logPath),
    });
  });
  const askApprovers: Gate = async (request) => {
    if (policy().approvers.length === 0 || request.approval.state !== "pending") return await standingDecision(request);
    try {
      return await (signedGate.value ?? await signedGate.open()).gate(request);
    } catch (error) {
      warn(`calls that need approval are refused: ${causeOf(error)}`);
      return { state: "failed", cause: "the approval store cannot be opened" };
    }
  };
  // A proxy says at its start what it cannot open. It also records decisions that were made while none ran.
  if (!via && [...tools.values()].some((tool) => tool.rateLimit)) await limiter.open();
  if (!via && approvers.length > 0) await signedGate.open();

  const warned = new BoundedMap<string, true>(1000);
  const pipeline: Pipeline = {
    policy,
    hasHome: settings.hasHome === true,
    executions,
    gate: withMemoryLimit(gate ? askGate(gate, identity, warn) : askApprovers),
    pins,
    limit: async (tool, limit, spare) => (await limiter.open()).take(server, tool, limit, spare),
    log,
    results,
    toolHistory,
    listed: (tool) => pins.recordDefinition(tool) && !(hideRefused && alwaysRefused(policy(), tool.name)),
    unlogged({ call: { tool }, lifetime }, listed): void {
      const scan = ({ error, result }: Response): void => results.screenUnrecorded({ tool }, error ?? result);
      lifetime.onEnd((ending) => ending.kind === "answered" ? scan(ending.response) : lifetime.onLateReply = scan);
      const name = listed || via ? undefined : quote(tool);
      if (name === undefined || warned.has(name)) return;
      warn(`the tool ${name} is not in the mapping; its calls are forwarded with no record`);
      warned.set(name, true);
    },
    around: prefetch && !via
      ? (await import("./prefetching.ts")).prefetching(prefetch, () => pipeline, settings)
      : (peer) => peer,
    async close(): Promise<void> {
      await toolHistory.close();
      await signedGate.value?.close();
      limiter.value?.close();
    },
  };
  return pipeline;
}
