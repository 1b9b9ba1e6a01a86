/**
 * Governs one call: decide, check the pin, ask the gate, take a permit, store the intent, forward. `governCall` is the
 * only way to a server, for the relay, the prefetcher and a host's hook alike. `pipeline.ts` lists the parts that it
 * uses, `open_call.ts` what it needs from its caller, and `results.ts` follows a forwarded call to its result row.
 *
 * @module
 */

import { type Event, type Execution, newEvent } from "../log/event.ts";
import { decide, factsWithoutArguments } from "../policy/decide.ts";
import type { RateLimit, ToolPolicy } from "../policy/policy.ts";
import { CODE, type RpcError } from "../rpc/message.ts";
import { sleep } from "../std/async.ts";
import { type Json, member, textMember } from "../std/json.ts";
import { causeOf } from "../std/text.ts";
import type { GateRequest, Granted } from "./gate.ts";
import type { OpenCall } from "./open_call.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Permit } from "./rate_limiter.ts";
import * as refusals from "./refusals.ts";

/** A call that the policy does not refuse outright. */
interface AllowedCall {
  readonly open: OpenCall;
  readonly action: ToolPolicy;
  readonly execution: Execution;
  /** The intent of the round that this call continues. That round has passed the gate and the rate limit for it. */
  readonly earlier: Event | undefined;
  readonly request: GateRequest | undefined;
}

const PREFETCH_ACTION_ID = "x.mcp.prefetch";
const GRANTED: Granted = { state: "approved" };

/** Either calls `open.forward`, or gives the error that refuses the call, or finds that it has ended. Never rejects. */
export async function governCall(open: OpenCall, pipeline: Pipeline): Promise<RpcError | undefined> {
  const { policy, executions, log, results } = pipeline;
  const { tool, args } = open.call;
  try {
    const ruling = decide(policy, open.call);
    if (open.predicted && ruling.kind !== "allow") return undefined;
    if (ruling.kind === "unlogged") {
      if (!ruling.listed) pipeline.unmapped(tool);
      return void open.forward();
    }
    if (ruling.kind === "refuse") {
      const refusal = refusals.byPolicy(ruling);
      if (ruling.facts === undefined) return refusal.error;
      return await refusals.record(refusal, await executions.open(ruling.facts, tool, args, open.meta), log);
    }

    const { action } = ruling.facts;
    const facts = open.predicted
      ? { ...ruling.facts, action: { ...action, actionId: PREFETCH_ACTION_ID } }
      : ruling.facts;
    const execution = await executions.open(facts, tool, args, open.meta);
    const approval = ruling.kind === "ask" ? ruling.approval : undefined;
    const earlier = results.continued(execution.idempotencyKey, open.requestState, approval?.expiresMs);
    const request = approval && { open, approval, execution, askedAt: Date.now(), pendingRow: undefined };
    const refusal = await admitAndForward({ open, action, execution, earlier, request }, pipeline);
    return refusal && !open.predicted ? await refusals.record(refusal, execution, log, request?.pendingRow) : undefined;
  } catch (error) {
    return { code: CODE.refused, message: `Cannot record the call: ${causeOf(error)}` };
  }
}

/** Gives a row to a call that is refused before the policy can judge it, if its tool is governed. Never rejects. */
export async function recordInvalid(
  params: Json | undefined,
  error: RpcError,
  { policy, executions, log }: Pipeline,
): Promise<RpcError | undefined> {
  const tool = textMember(params, "name");
  const facts = tool === undefined ? undefined : factsWithoutArguments(policy, tool);
  if (tool === undefined || !facts) return error;
  try {
    const execution = await executions.open(facts, tool, member(params, "arguments") ?? {}, member(params, "_meta"));
    return await refusals.record(refusals.malformed(error), execution, log);
  } catch {
    // The log has reported its failure, and the call is refused either way.
    return error;
  }
}

/** Pin, gate, rate limit, intent, server. */
async function admitAndForward(allowed: AllowedCall, pipeline: Pipeline): Promise<refusals.Refusal | undefined> {
  const { open, action, execution, earlier, request } = allowed;
  const { call: { tool }, lifetime, place } = open;
  const { log, results } = pipeline;

  const changed = action.pin && await checkPin(open, pipeline);
  if (changed) return changed;

  const decision = request && !earlier ? await pipeline.gate(request) : GRANTED;
  if (hasEnded(open)) return refusals.abandoned(lifetime);
  if (decision.state !== "approved") return refusals.withheld(decision, tool, execution);
  // The tool may have changed while a person made up their mind.
  const changedSince = action.pin && place.overtaken() && await checkPin(open, pipeline);
  if (changedSince) return changedSince;

  const limit = earlier ? undefined : action.rateLimit;
  // Calls that took their permits while they queued would all leave together.
  if (limit) await place.turn(lifetime.signal);
  if (limit && lifetime.ending) return refusals.abandoned(lifetime);
  let permit = limit && await takePermit(open, limit, pipeline);
  if (permit && "step" in permit) return permit;

  const evidence = earlier && { continues: earlier.execution.executionId };
  const intent = newEvent(execution, { phase: "apply", outcome: "success", evidence });
  let stored = false;
  try {
    if (decision.spend) stored = await decision.spend(intent);
    else {
      if (request) await log.append(newEvent(execution, { phase: "approval", outcome: "success" }), intent);
      else await log.append(intent);
      stored = true;
    }
  } finally {
    if (permit && !stored) await permit.giveBack();
  }
  // Another call spent the approval first, so this one asks anew.
  if (!stored) return await admitAndForward(allowed, pipeline);
  // The intent is stored. If we die from here on, the log shows a call with no result: it may have run.
  if (limit && permit) permit = await renewPermit(permit, open, limit, pipeline);
  results.follow(lifetime, intent, action, permit, !open.predicted && pipeline.policy.prefetch?.tools.has(tool));
  if (!hasEnded(open) && (permit || !limit)) return void open.forward(intent.auditId);
  await permit?.giveBack();
  return undefined;
}

async function takePermit(
  { call: { tool }, predicted }: OpenCall,
  limit: RateLimit,
  pipeline: Pipeline,
): Promise<Permit | refusals.Refusal> {
  try {
    // A predicted call leaves the last permit for the agent's own, which must pass the limit before it can be served.
    const permit = await pipeline.limit(tool, limit, predicted ? 1 : 0);
    return typeof permit === "number" ? refusals.overLimit(tool, permit) : permit;
  } catch (error) {
    return refusals.uncountable(tool, causeOf(error));
  }
}

/**
 * Makes a permit count from now. If it lapsed while the intent was stored, the call waits for another. Undefined if the
 * call ends first.
 */
async function renewPermit(
  permit: Permit,
  { call, lifetime, predicted }: OpenCall,
  limit: RateLimit,
  pipeline: Pipeline,
): Promise<Permit | undefined> {
  try {
    if (await permit.renew()) return permit;
    if (predicted) lifetime.finish({ kind: "unsent" });
    while (!lifetime.ending) {
      const next = await pipeline.limit(call.tool, limit, 0);
      if (typeof next !== "number") return next;
      await sleep(next, lifetime.signal);
    }
    return undefined;
  } catch {
    // The limit did admit the call, and its intent is stored. The permit then counts from when it was taken.
    return permit;
  }
}

async function checkPin(
  { call, meta, askServer }: OpenCall,
  { pins }: Pipeline,
): Promise<refusals.Refusal | undefined> {
  try {
    return await pins.matchesPin(call.tool, meta, askServer) ? undefined : refusals.changed(call.tool);
  } catch (error) {
    return refusals.unpinnable(call.tool, causeOf(error));
  }
}

/**
 * Whether a call has ended and must not run. A cancelled call that kept its place is still sent, with its cancellation
 * right behind it. One that was held has been overtaken by its cancellation.
 */
function hasEnded({ lifetime: { ending }, place }: OpenCall): boolean {
  return ending !== undefined && (ending.kind !== "cancelled" || place.overtaken());
}
