/**
 * Governs one call: decide, check the pin, ask the gate, take a permit, store the intent, forward. `governCall` is the
 * only way to a server, for the relay, the prefetcher and a host's hook alike. `pipeline.ts` lists the parts that it
 * uses, `open_call.ts` what it needs from its caller, and `results.ts` follows a forwarded call to its result row.
 *
 * @module
 */

import { type Execution, newEvent } from "../log/event.ts";
import { decide, factsOfInvalidCall } from "../policy/decide.ts";
import { type Policy, type RateLimit, termsOf, type ToolPolicy } from "../policy/policy.ts";
import type { Request, RpcError } from "../rpc/message.ts";
import { sleep } from "../std/async.ts";
import { member } from "../std/json.ts";
import { causeOf } from "../std/text.ts";
import type { GateRequest, Granted } from "./gate.ts";
import type { OpenCall } from "./open_call.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Permit } from "./rate_limiter.ts";
import * as refusals from "./refusals.ts";
import { namedIn } from "./read_call.ts";
import type { SentCall } from "./results.ts";

/** A call that the policy does not refuse outright. */
interface AllowedCall {
  readonly open: OpenCall;
  /** The policy that allowed it. */
  readonly policy: Policy;
  readonly action: ToolPolicy;
  readonly execution: Execution;
  /** The round that this call continues. That round has passed the gate and the rate limit for it. */
  readonly earlier: SentCall | undefined;
  readonly request: GateRequest | undefined;
}

const PREFETCH_ACTION_ID = "x.mcp.prefetch";
const GRANTED: Granted = { state: "approved" };

/** Either calls `open.forward`, or gives the error that refuses the call, or finds that it has ended. Never rejects. */
export async function governCall(open: OpenCall, pipeline: Pipeline): Promise<RpcError | undefined> {
  try {
    return await judge(open, pipeline, undefined);
  } catch (error) {
    return refusals.errorOf(refusals.unrecorded(causeOf(error)), pipeline);
  }
}

/** Gives a row to a request that is refused before the policy can judge it, if its tool is governed. Never rejects. */
export async function recordInvalid(
  { method, params }: Pick<Request, "method" | "params">,
  error: RpcError,
  pipeline: Pipeline,
): Promise<RpcError | undefined> {
  const policy = pipeline.policy();
  const { tool, args } = namedIn(method, params);
  const facts = tool === undefined ? undefined : factsOfInvalidCall(policy, tool, args);
  if (tool === undefined || !facts) return error;
  try {
    const execution = await pipeline.executions.open(policy, facts, { tool, args }, member(params, "_meta"));
    return await refusals.refuse(refusals.malformed(error), execution, pipeline);
  } catch {
    // The log has reported its failure, and the call is refused either way.
    return error;
  }
}

/** Takes a call from the policy in force to the server. `before` is set if an earlier policy had allowed this call. */
async function judge(
  open: OpenCall,
  pipeline: Pipeline,
  before: AllowedCall | undefined,
): Promise<RpcError | undefined> {
  const policy = pipeline.policy();
  const ruling = decide(policy, open.call);
  if (open.predicted && (ruling.kind !== "allow" || !policy.prefetch?.tools.has(open.call.tool))) return undefined;
  // A call that has rows already must get its last one, whatever the policy now says of its tool.
  if (ruling.kind === "unlogged" && !before) {
    pipeline.unlogged(open, ruling.listed);
    return void open.forward();
  }
  let facts = ruling.kind === "unlogged" ? undefined : ruling.facts;
  if (facts && open.predicted) facts = { ...facts, action: { ...facts.action, actionId: PREFETCH_ACTION_ID } };
  const opened = facts && await pipeline.executions.open(policy, facts, open.call, open.meta);
  const execution = before ? { ...opened ?? before.execution, executionId: before.execution.executionId } : opened;
  const action = facts?.action ?? before?.action;
  let pendingRow = before?.request?.pendingRow;
  let refusal: refusals.Refusal | undefined;
  if (ruling.kind === "refuse") refusal = refusals.byPolicy(ruling);
  else if (!execution || !action) throw new Error("the policy gives it no row");
  else if (opened?.sealFailure !== undefined) refusal = refusals.unrecorded(opened.sealFailure);
  else {
    const approval = ruling.kind === "ask" ? ruling.approval : undefined;
    const round = before?.earlier ??
      pipeline.results.continued(execution.idempotencyKey, open.requestState, approval?.expiresMs);
    // The policy may have changed between two rounds.
    const earlier = !approval || (approval.state !== "denied" && round?.terms === termsOf(approval))
      ? round
      : undefined;
    const askedAt = before?.request?.askedAt ?? Date.now();
    const waitMs = Math.min(approval?.waitMs ?? 0, open.maxWaitMs ?? Infinity);
    const request = approval && { open, approval: { ...approval, waitMs }, execution, askedAt, pendingRow };
    const allowed = { open, policy, action, execution, earlier, request };
    const result = await admitAndForward(allowed, pipeline);
    if (result === "policy changed") return await judge(open, pipeline, allowed);
    refusal = result;
    pendingRow = request?.pendingRow;
  }
  return refusal && !open.predicted ? await refusals.refuse(refusal, execution, pipeline, pendingRow) : undefined;
}

/** Pin, gate, rate limit, intent, server. */
async function admitAndForward(
  allowed: AllowedCall,
  pipeline: Pipeline,
): Promise<refusals.Refusal | "policy changed" | undefined> {
  const { open, policy, action, execution, earlier, request } = allowed;
  const { call: { tool }, lifetime, place } = open;
  const { log, results } = pipeline;

  const changed = action.pin && await checkPin(open, pipeline);
  if (changed) return changed;

  const decision = request && !earlier ? await pipeline.gate(request) : GRANTED;
  if (hasEnded(open)) return refusals.abandoned(lifetime);
  // The policy, and below the tool, may have changed while a person made up their mind.
  if (pipeline.policy() !== policy) return "policy changed";
  if (decision.state !== "approved") return refusals.withheld(decision, tool, execution);
  const changedSince = action.pin && place.overtaken() && await checkPin(open, pipeline);
  if (changedSince) return changedSince;

  const limit = earlier ? undefined : action.rateLimit;
  // Calls that took their permits while they queued would all leave together.
  if (limit) await place.turn(lifetime.signal);
  if (limit && lifetime.ending) return refusals.abandoned(lifetime);
  let permit = limit && await takePermit(open, limit, pipeline);
  if (permit && "step" in permit) return permit;

  const evidence = earlier && { continues: earlier.intent.execution.executionId };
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
  const prefetchable = !open.predicted && policy.prefetch?.tools.has(tool) === true;
  results.follow(lifetime, intent, { action, terms: request && termsOf(request.approval), permit, prefetchable });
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
