import { isObject, type Json, member } from "../bytes/json.ts";
import type { Later } from "../bytes/later.ts";
import { causeOf } from "../bytes/text.ts";
import { type Event, type Execution, type Log, newEvent } from "../log/event.ts";
import { decide, type Deed, type ToolCall } from "../policy/decide.ts";
import type { Approval, Policy, RateLimit } from "../policy/policy.ts";
import type { Frame } from "../rpc/frame.ts";
import type { Ask, Tool } from "../rpc/list_tools.ts";
import { CODE, type Request, type RpcError } from "../rpc/message.ts";
import type { Peer } from "../rpc/peer.ts";
import type { Executions } from "./executions.ts";
import type { Gatekeeper, Granted, Question } from "./gatekeeper.ts";
import type { Exchange } from "./in_flight.ts";
import type { Place } from "./outbox.ts";
import type { Pins } from "./pins.ts";
import * as refusals from "./refusals.ts";
import { invalid, waitingFrame } from "./replies.ts";
import type { Results } from "./results.ts";
import type { Slot } from "./tally.ts";

/** What a call passes on its way. No station calls another. */
export interface Stations {
  readonly policy: Policy;
  readonly executions: Executions;
  readonly pins: Pins;
  readonly gatekeeper: Gatekeeper;
  /** A slot of the tool's rate limit, or the milliseconds until more than `spare` are free. */
  readonly limit: (tool: string, limit: RateLimit, spare?: number) => Later<Slot | number>;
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
  readonly tellClient: (frame: Frame) => void;
}

/** A `tools/call` that is registered, and holds its place in the line to the server. */
interface OpenCall {
  readonly request: Request;
  readonly exchange: Exchange;
  readonly place: Place;
  readonly line: Line;
}

/** A call that the mapping does not refuse outright. */
interface Passage {
  readonly open: OpenCall;
  readonly call: ToolCall;
  readonly deed: Deed;
  readonly execution: Execution;
  /** The intent of the round that it continues. That round has passed the gate and the rate limit for it. */
  readonly earlier: Event | undefined;
  readonly question: Question | undefined;
}

const GRANTED: Granted = { state: "approved" };

/**
 * One call's way, top to bottom. It either forwards the call or gives the error that refuses it, and never rejects.
 * Only `forward` lets a call reach the server.
 */
export async function governCall(open: OpenCall, stations: Stations): Promise<RpcError | undefined> {
  const { params } = open.request;
  const { policy, executions, log, results } = stations;
  const tool = member(params, "name");
  const args = member(params, "arguments") ?? {};
  if (typeof tool !== "string") return invalid("a tools/call has no tool name");
  if (!isObject(args)) return invalid("the arguments of a tools/call are not an object");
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
    const refusal = await pass({ open, call, deed, execution, earlier, question }, stations);
    return refusal && await refusals.record(refusal, execution, log, question?.pendingRow);
  } catch (error) {
    return { code: CODE.refused, message: `Cannot record the call: ${causeOf(error)}` };
  }
}

/** Pin, gate, rate limit, intent, server. */
async function pass(passage: Passage, stations: Stations): Promise<refusals.Refusal | undefined> {
  const { open, call, deed: { action }, execution, earlier, question } = passage;
  const { log, results } = stations;

  const changed = action.pin === undefined ? undefined : await checkPin(passage, stations);
  if (changed) return changed;

  const answer = question && !earlier ? await stations.gatekeeper(question) : GRANTED;
  if (gone(open)) return refusals.abandoned(open.exchange);
  if (answer.state !== "approved") return refusals.withheld(answer, call.tool, execution);
  // The tool may have changed while a person made up their mind.
  const changedSince = action.pin !== undefined && open.place.passed() ? await checkPin(passage, stations) : undefined;
  if (changedSince) return changedSince;

  const slot = action.rateLimit && !earlier ? await stations.limit(call.tool, action.rateLimit) : undefined;
  if (typeof slot === "number") return refusals.overLimit(call.tool, slot);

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
    if (slot && (!stored || gone(open))) await slot.giveBack();
  }
  // Another call spent the approval first, so this one asks anew.
  if (!stored) return await pass(passage, stations);
  // The intent is stored. If we die from here on, the log shows a call with no result: it may have run.
  results.follow(open.exchange, intent, slot, stations.policy.prefetch?.tools.has(call.tool));
  return gone(open) ? undefined : forward(open);
}

async function checkPin({ open, call }: Passage, { pins }: Stations): Promise<refusals.Refusal | undefined> {
  try {
    return await pins.holds(call.tool, metaOf(open), open.line.askServer) ? undefined : refusals.changed(call.tool);
  } catch (error) {
    return refusals.unpinnable(call.tool, causeOf(error));
  }
}

/** A call that was held has lost its place, so its cancellation no longer follows it to the server: it must not run. */
function gone({ exchange, place }: OpenCall): boolean {
  return exchange.ending !== undefined && place.passed();
}

function forward({ exchange, place }: OpenCall): undefined {
  exchange.forwarded = true;
  place.send();
  return undefined;
}

function metaOf({ request }: OpenCall): Json | undefined {
  return member(request.params, "_meta");
}

function toQuestion(open: OpenCall, call: ToolCall, approval: Approval, execution: Execution): Question {
  const { exchange, place, line } = open;
  let steps = 0;
  const progress = (): void => {
    const frame = exchange.ending ? undefined : waitingFrame(metaOf(open), ++steps);
    if (frame) line.tellClient(frame);
  };
  const hold = place.standAside;
  return { call, approval, execution, exchange, hold, progress, askedAt: Date.now(), pendingRow: undefined };
}
