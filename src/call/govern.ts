import { isObject, type Json, member, textMember } from "../std/json.ts";
import { type Later, sleep } from "../std/async.ts";
import { causeOf } from "../std/text.ts";
import { formatSize } from "../std/units.ts";
import { type Event, type Execution, type Log, newEvent } from "../log/event.ts";
import { type CallFacts, decide, factsWithoutArguments, type ToolCall } from "../policy/decide.ts";
import type { Approval, Policy, RateLimit } from "../policy/policy.ts";
import type { Ask, Tool } from "../rpc/list_tools.ts";
import { CODE, type Request, type RpcError } from "../rpc/message.ts";
import type { Peer } from "../rpc/peer.ts";
import type { Executions } from "./describe.ts";
import type { Gate, GateDecision, GateRequest, Granted } from "./gate.ts";
import type { Exchange } from "../relay/in_flight.ts";
import type { Place } from "../relay/outbox.ts";
import type { Pins } from "./pins.ts";
import * as refusals from "./refusals.ts";
import { invalid } from "../relay/replies.ts";
import type { Results } from "./results.ts";
import type { Permit } from "./rate_limiter.ts";

/** What a call passes on its way. No station calls another. */
export interface Pipeline {
  readonly policy: Policy;
  readonly executions: Executions;
  readonly pins: Pins;
  readonly gatekeeper: Gate;
  /** A slot of the tool's rate limit, or the milliseconds until more than `spare` are free. */
  readonly limit: (tool: string, limit: RateLimit, spare?: number) => Later<Permit | number>;
  readonly log: Log;
  readonly results: Results;
  readonly unmapped: (tool: string) => void;
  /** Sees each tool that the server lists, and says whether the client may see it too. */
  readonly listed: (tool: Tool) => boolean;
  /** The server as the relay should see it: with prefetching around it, if the mapping asks for that. */
  readonly around: (server: Peer) => Peer;
  /** Comes before the log is closed. */
  close(): Promise<void>;
}

/** How the proxy speaks for itself while a call is on its way. */
export interface Line {
  readonly askServer: Ask;
  /** The memory that the calls which wait for approval take together. */
  readonly held: { bytes: number };
  /** Tells the client that a call still waits, if the call's `_meta` asks for progress. */
  readonly reportWaiting: (meta: Json | undefined) => void;
}

/** A `tools/call` that is registered, and holds its place in the line to the server. */
interface OpenCall {
  readonly request: Request;
  readonly exchange: Exchange;
  readonly place: Place;
  readonly line: Line;
  /** About how many bytes of memory the call takes. */
  readonly size: number;
}

/** A call that the mapping does not refuse outright. */
interface AllowedCall {
  readonly open: OpenCall;
  readonly call: ToolCall;
  readonly deed: CallFacts;
  readonly execution: Execution;
  /** The intent of the round that it continues. That round has passed the gate and the rate limit for it. */
  readonly earlier: Event | undefined;
  readonly question: GateRequest | undefined;
}

const MAX_HELD_BYTES = 64 * 1024 * 1024;
const GRANTED: Granted = { state: "approved" };

/**
 * One call's way, top to bottom. It either forwards the call or gives the error that refuses it, and never rejects.
 * Only `forward` lets a call reach the server.
 */
export async function governCall(open: OpenCall, stations: Pipeline): Promise<RpcError | undefined> {
  const { params } = open.request;
  const { policy, executions, log, results } = stations;
  const tool = member(params, "name");
  const args = member(params, "arguments") ?? {};
  if (typeof tool !== "string") return invalid("a tools/call has no tool name");
  if (!isObject(args)) {
    return await recordInvalid(params, invalid("the arguments of a tools/call are not an object"), stations);
  }
  const call: ToolCall = { tool, args };
  try {
    const ruling = decide(policy, call);
    if (ruling.kind === "pass") {
      if (!ruling.listed) stations.unmapped(tool);
      return forward(open);
    }
    if (ruling.kind === "refuse") {
      const refusal = refusals.byPolicy(ruling);
      if (ruling.deed === undefined) return refusal.error;
      return await refusals.record(refusal, await executions.open(ruling.deed, tool, args, metaOf(open)), log);
    }

    const { deed } = ruling;
    const execution = await executions.open(deed, tool, args, metaOf(open));
    const approval = ruling.kind === "ask" ? ruling.approval : undefined;
    const earlier = results.continued(execution.idempotencyKey, params, approval?.expiresMs);
    const question = approval && toQuestion(open, call, approval, execution);
    const refusal = await admitAndForward({ open, call, deed, execution, earlier, question }, stations);
    return refusal && await refusals.record(refusal, execution, log, question?.pendingRow);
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
  const deed = tool === undefined ? undefined : factsWithoutArguments(policy, tool);
  if (tool === undefined || !deed) return error;
  try {
    const execution = await executions.open(deed, tool, member(params, "arguments") ?? {}, member(params, "_meta"));
    return await refusals.record(refusals.malformed(error), execution, log);
  } catch {
    // The log has reported its failure, and the call is refused either way.
    return error;
  }
}

/** Pin, gate, rate limit, intent, server. */
async function admitAndForward(passage: AllowedCall, stations: Pipeline): Promise<refusals.Refusal | undefined> {
  const { open, call, deed: { action }, execution, earlier, question } = passage;
  const { log, results } = stations;

  const changed = action.pin === undefined ? undefined : await checkPin(passage, stations);
  if (changed) return changed;

  const answer = question && !earlier ? await askWithinBudget(question, open, stations.gatekeeper) : GRANTED;
  if (gone(open)) return refusals.abandoned(open.exchange);
  if (answer.state !== "approved") return refusals.withheld(answer, call.tool, execution);
  // The tool may have changed while a person made up their mind.
  const changedSince = action.pin !== undefined && open.place.overtaken()
    ? await checkPin(passage, stations)
    : undefined;
  if (changedSince) return changedSince;

  const limit = earlier ? undefined : action.rateLimit;
  // Calls that took their slots while they queued would all leave together.
  if (limit) await open.place.turn(open.exchange.signal);
  if (limit && open.exchange.ending) return refusals.abandoned(open.exchange);
  let slot = limit && await takeSlot(call.tool, limit, stations);
  if (slot && "step" in slot) return slot;

  const evidence = earlier && { continues: earlier.execution.executionId };
  const intent = newEvent(execution, { phase: "apply", outcome: "success", evidence });
  let stored = false;
  try {
    if (answer.spend) stored = await answer.spend(intent);
    else {
      if (question) await log.append(newEvent(execution, { phase: "approval", outcome: "success" }), intent);
      else await log.append(intent);
      stored = true;
    }
  } finally {
    if (slot && !stored) await slot.giveBack();
  }
  // Another call spent the approval first, so this one asks anew.
  if (!stored) return await admitAndForward(passage, stations);
  // The intent is stored. If we die from here on, the log shows a call with no result: it may have run.
  if (limit && slot) slot = await renewSlot(slot, passage, limit, stations);
  results.follow(open.exchange, intent, action, slot, stations.policy.prefetch?.tools.has(call.tool));
  if (!gone(open) && (slot || !limit)) return forward(open);
  await slot?.giveBack();
  return undefined;
}

/** A call that waits for a person stays in memory, so there is a limit to all of them together. */
async function askWithinBudget(
  question: GateRequest,
  { size, line: { held } }: OpenCall,
  gatekeeper: Gate,
): Promise<GateDecision> {
  if (question.approval.state !== "pending") return await gatekeeper(question);
  if (held.bytes > 0 && held.bytes + size > MAX_HELD_BYTES) {
    return { state: "failed", cause: `the calls that wait for approval take more than ${formatSize(MAX_HELD_BYTES)}` };
  }
  held.bytes += size;
  try {
    return await gatekeeper(question);
  } finally {
    held.bytes -= size;
  }
}

async function takeSlot(tool: string, limit: RateLimit, stations: Pipeline): Promise<Permit | refusals.Refusal> {
  try {
    const slot = await stations.limit(tool, limit);
    return typeof slot === "number" ? refusals.overLimit(tool, slot) : slot;
  } catch (error) {
    return refusals.uncountable(tool, causeOf(error));
  }
}

/**
 * Makes a slot count from now. If it lapsed while the intent was stored, the call waits for another. Undefined if the
 * call ends first.
 */
async function renewSlot(
  slot: Permit,
  { open, call }: AllowedCall,
  limit: RateLimit,
  stations: Pipeline,
): Promise<Permit | undefined> {
  try {
    if (await slot.renew()) return slot;
    while (!open.exchange.ending) {
      const next = await stations.limit(call.tool, limit);
      if (typeof next !== "number") return next;
      await sleep(next, open.exchange.signal);
    }
    return undefined;
  } catch {
    // The limit did admit the call, and its intent is stored. The slot then counts from when it was taken.
    return slot;
  }
}

async function checkPin({ open, call }: AllowedCall, { pins }: Pipeline): Promise<refusals.Refusal | undefined> {
  try {
    return await pins.matchesPin(call.tool, metaOf(open), open.line.askServer)
      ? undefined
      : refusals.changed(call.tool);
  } catch (error) {
    return refusals.unpinnable(call.tool, causeOf(error));
  }
}

/**
 * Whether a call has ended and must not run. A cancelled call that kept its place is still sent, with its cancellation
 * right behind it. One that was held has been overtaken by its cancellation.
 */
function gone({ exchange: { ending }, place }: OpenCall): boolean {
  return ending !== undefined && (ending.kind !== "cancelled" || place.overtaken());
}

function forward({ exchange, place }: OpenCall): undefined {
  exchange.forwarded = true;
  place.send();
  return undefined;
}

function metaOf({ request }: OpenCall): Json | undefined {
  return member(request.params, "_meta");
}

function toQuestion(open: OpenCall, call: ToolCall, approval: Approval, execution: Execution): GateRequest {
  const { exchange, place, line } = open;
  const progress = (): void => exchange.ending ? undefined : line.reportWaiting(metaOf(open));
  const hold = place.standAside;
  return { call, approval, execution, exchange, hold, progress, askedAt: Date.now(), pendingRow: undefined };
}
