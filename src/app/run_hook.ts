import { resolve } from "node:path";
import { governCall } from "../call/govern.ts";
import { type Lifetime, NO_QUEUE } from "../call/open_call.ts";
import { screen, screensFirst } from "../call/screen.ts";
import type { Home } from "../home/home.ts";
import { localPaths } from "../home/policy_files.ts";
import { foldersOf, unreadableCommand, withAliases } from "../hook/aliases.ts";
import type { HookEvent } from "../hook/event.ts";
import { ChainKey } from "../log/chain_key.ts";
import { eventRow } from "../log/event.ts";
import { beside } from "../log/node/side_path.ts";
import { FileLogSource } from "../log/node/source.ts";
import { variable } from "../os/env.ts";
import { nodeHashing } from "../os/hashing.ts";
import { FileLock } from "../os/lock.ts";
import { decide, MAX_RECORDED, type ToolCall } from "../policy/decide.ts";
import type { Warn } from "../std/errors.ts";
import { encode, quote, shorten } from "../std/text.ts";
import { type Audit, openAudit } from "./open_audit.ts";

interface HookSettings {
  readonly home: Home;
  readonly event: HookEvent;
  /** The size of the event, in bytes. */
  readonly size: number;
  /** Ends if the hook is stopped. */
  readonly lifetime: Lifetime;
  /** How long a call may be held for approval, if the host is to get its answer in time. */
  readonly maxWaitMs: number;
  /** Hears the answer as soon as it is certain, before the checkpoint is signed. */
  readonly answer: (answer: HookAnswer) => void;
  readonly warn: Warn;
}

/** With neither part, the host goes on as it would without the hook. */
export interface HookAnswer {
  readonly refusal?: string;
  /** For the hook's stdout. */
  readonly output?: string;
}

/** The server and tool that an event names. */
interface Callee {
  readonly server: string;
  readonly tool: string;
  /** Whether a proxy governs the call, so that the hook must not. */
  readonly wrapped?: boolean;
}

/** Governs the call that a host is about to run, or records its result. Throws if it can do neither. */
export async function runHook(settings: HookSettings): Promise<void> {
  const { home, event, answer, warn } = settings;
  const { server, tool, wrapped } = await calleeOf(event, home);
  if (wrapped) return answer({});
  const { args, cwd } = event;
  const paths = localPaths(foldersOf(args), cwd);
  const call = withAliases(server, { tool, args }, paths);
  const unreadable = unreadableCommand(server, call);
  if (unreadable) throw new Error(`the call of ${quote(tool)} cannot be judged: ${unreadable}`);
  const redacts = event.stage !== "before" && (await import("../hook/result.ts")).canRedact(event);
  const audit = await openAudit({
    home,
    serverName: server,
    paths,
    durability: "fsync",
    upstream: event.host,
    via: "hook",
    canEnforce: redacts ? "redact" : "flag",
    context: { ...event.context, ...cwd && { cwd: shorten(cwd, 4096) } },
    warn,
  });
  try {
    if (event.stage === "before") answer(await govern(audit, call, settings));
    else await recordResult(audit, call, settings);
  } finally {
    await audit.close();
  }
}

async function calleeOf({ host, toolName, mcp, cwd = "." }: HookEvent, home: Home): Promise<Callee> {
  if (!mcp && !toolName.startsWith("mcp__")) return { server: host, tool: toolName };
  const { isWrappedHere, splitMcpToolName } = await import("../hosts/node/wrapped_here.ts");
  const split = mcp?.tool === undefined ? splitMcpToolName({ host, toolName, cwd, server: mcp?.server }) : undefined;
  const server = mcp?.server ?? split?.server ?? host, tool = mcp?.tool ?? split?.tool ?? toolName;
  const { hostStartedProxy } = await import("../hook/node/proxy_marks.ts");
  const wrapped = (mcp !== undefined || split?.configured === true) &&
    isWrappedHere({ ...mcp, host, server, cwd, home: home.path }) &&
    hostStartedProxy(resolve(variable("WARLOG_AUDIT_LOG") ?? home.log), server);
  return { server, tool, wrapped };
}

async function govern(audit: Audit, call: ToolCall, { size, lifetime, maxWaitMs }: HookSettings): Promise<HookAnswer> {
  let allowed = false;
  const error = await governCall({
    call,
    size,
    lifetime,
    maxWaitMs,
    place: NO_QUEUE,
    askServer: () => Promise.reject(new Error("a hook cannot ask a server for its tools; wrap the server")),
    forward: () => allowed = true,
  }, audit.pipeline);
  return allowed ? {} : { refusal: error?.message ?? "The hook was stopped before the call was allowed. Nothing ran." };
}

async function recordResult(audit: Audit, call: ToolCall, { event, answer, warn }: HookSettings): Promise<void> {
  const { pipeline: { policy, executions, results }, log, logPath, identity } = audit;
  const { canRedact, outcomeOfEvent, redaction } = await import("../hook/result.ts");
  const { findIntent } = await import("../hook/find_intent.ts");
  const { server, tools, extensions } = policy(), { context } = event;
  const outcome = outcomeOfEvent(event, server !== event.host, tools.get(call.tool)?.failureWhen);
  const redacts = canRedact(event) && screensFirst(policy()) && screen(policy(), outcome.content)?.secrets.length;
  answer(redacts ? { output: redaction(event) } : {});

  const tool = shorten(call.tool, MAX_RECORDED), digest = await executions.digest(call.args);
  if (decide(policy(), call).kind === "unlogged") return results.screenUnrecorded({ tool }, outcome.content);
  // Where calls have no id, two hooks could otherwise give their results to the same one.
  const lock = context.callId === undefined ? await FileLock.open(beside(logPath, "hook-lock")) : undefined;
  const source = new FileLogSource(logPath);
  try {
    await lock?.acquire();
    const key = new ChainKey(encode(identity.secret), nodeHashing);
    const intent = await findIntent(source, key, { server, tool, digest, context });
    if (intent === undefined) {
      if (extensions) await log.append(eventRow("unrecorded_call", { server, tool, context, status: outcome.status }));
      warn(`${quote(tool)} ran, but the log has no row from before it: the hook before the tool did not finish`);
    } else if (intent !== "recorded") {
      results.record({ intent, at: performance.now() - Math.max(0, Date.now() - intent.time) }, "verify", outcome);
    }
    await results.finished();
    if (log.failure !== undefined) throw new Error(log.failure);
  } finally {
    lock?.close();
    await source.close();
  }
}
