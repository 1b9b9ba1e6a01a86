import { isObject, member } from "../bytes/json.ts";
import { causeOf, quote } from "../bytes/text.ts";
import { type Event, type Execution, type Log, newEvent, type Step } from "../log/event.ts";
import { decide, type Refuse, type ToolCall } from "../policy/decide.ts";
import type { Policy } from "../policy/policy.ts";
import type { Tool } from "../rpc/list_tools.ts";
import { CODE, type Request, type RpcError } from "../rpc/message.ts";
import type { Executions } from "./executions.ts";
import type { Answer, Gatekeeper } from "./gatekeeper.ts";
import type { Exchange } from "./in_flight.ts";
import type { Place } from "./outbox.ts";
import { invalid } from "./replies.ts";
import type { Results } from "./results.ts";

/** What a call passes on its way. No station calls another. */
export interface Stations {
  readonly policy: Policy;
  readonly executions: Executions;
  readonly gatekeeper: Gatekeeper;
  readonly log: Log;
  readonly results: Results;
  readonly unmapped: (tool: string) => void;
  /** Sees each tool that the server lists, and says whether the client may see it too. */
  readonly listed: (tool: Tool) => boolean;
}

/** A `tools/call` that is registered, and holds its place in the line to the server. */
export interface OpenCall {
  readonly request: Request;
  readonly exchange: Exchange;
  readonly place: Place;
}

const REFUSAL_CODES: Readonly<Record<Refuse["reason"], number>> = {
  unmapped: CODE.unmapped,
  ambiguous: CODE.invalid,
  unrecordable: CODE.refused,
};

const GATE_FAILED: Step = {
  phase: "approval",
  outcome: "failure",
  error: { category: "policy", message: "The approval gate gave no decision", retryable: true },
};

/**
 * One call's way, top to bottom. It either forwards the call or gives the error that refuses it, and never rejects.
 * Only `forward` lets a call reach the server.
 */
export async function governCall(open: OpenCall, stations: Stations): Promise<RpcError | undefined> {
  try {
    return await govern(open, stations);
  } catch (error) {
    return { code: CODE.refused, message: `Cannot record the call: ${causeOf(error)}` };
  }
}

async function govern(open: OpenCall, stations: Stations): Promise<RpcError | undefined> {
  const { request: { params }, exchange, place } = open;
  const { policy, executions, gatekeeper, log, results } = stations;

  const tool = member(params, "name");
  const args = member(params, "arguments") ?? {};
  if (typeof tool !== "string") return invalid("a tools/call has no tool name");
  if (!isObject(args)) return invalid("the arguments of a tools/call are not an object");
  const call: ToolCall = { tool, args };

  const ruling = decide(policy, call);
  if (ruling.kind === "pass") {
    if (!ruling.listed) stations.unmapped(tool);
    return forward(open);
  }
  if (ruling.kind === "refuse") {
    const error = { code: REFUSAL_CODES[ruling.reason], message: ruling.message };
    if (ruling.deed === undefined) return error;
    const execution = await executions.open(ruling.deed, tool, args, member(params, "_meta"));
    const denial = newEvent(execution, { phase: "apply", outcome: "denied", evidence: { status: ruling.reason } });
    await log.append(denial);
    return { ...error, data: { auditId: denial.auditId } };
  }

  const execution = await executions.open(ruling.deed, tool, args, member(params, "_meta"));
  const earlier = results.continued(execution.idempotencyKey, params);
  const rows: Event[] = [];
  if (ruling.kind === "ask") {
    let held = false;
    const hold = (): void => {
      held = true;
      place.standAside();
    };
    const answer = await gatekeeper({ call, approval: ruling.approval, execution, exchange, hold });
    if (held && exchange.ending) return await abandon(execution, exchange, log);
    if (answer.state !== "approved") return await withhold(execution, tool, answer, log);
    rows.push(newEvent(execution, { phase: "approval", outcome: "success" }));
    // Its cancellation no longer stands behind it in the line, so one that comes during the write must stop it here.
    if (held) return await proceed(open, stations, rows, execution, earlier, true);
  }
  return await proceed(open, stations, rows, execution, earlier, false);
}

async function proceed(
  open: OpenCall,
  { log, results }: Stations,
  rows: readonly Event[],
  execution: Execution,
  earlier: Event | undefined,
  held: boolean,
): Promise<undefined> {
  const evidence = earlier && { continues: earlier.execution.executionId };
  const intent = newEvent(execution, { phase: "apply", outcome: "success", evidence });
  await log.append(...rows, intent);
  // The intent is stored. If we die from here on, the log shows a call with no result: it may have run.
  results.follow(open.exchange, intent);
  return held && open.exchange.ending ? undefined : forward(open);
}

function forward({ exchange, place }: OpenCall): undefined {
  exchange.forwarded = true;
  place.send();
  return undefined;
}

/** The call ended while it was held, so it never runs and needs no reply. */
async function abandon(execution: Execution, { ending }: Exchange, log: Log): Promise<undefined> {
  const status = ending?.kind === "cancelled" ? "cancelled" : "stopped";
  await log.append(newEvent(execution, { phase: "approval", outcome: "expired", evidence: { status } }));
  return undefined;
}

async function withhold(execution: Execution, tool: string, answer: Answer, log: Log): Promise<RpcError> {
  const outcome = answer.state === "pending" ? "pending_approval" : "denied";
  const event = newEvent(execution, answer.state === "failed" ? GATE_FAILED : { phase: "approval", outcome });
  await log.append(event);
  const { auditId } = event;
  if (answer.state === "failed") {
    return { code: CODE.refused, message: "Cannot decide on the call: the approval gate failed", data: { auditId } };
  }
  if (answer.state === "denied") {
    return {
      code: CODE.denied,
      message: answer.rationale ?? `The call to ${quote(tool)} is denied`,
      data: { auditId },
    };
  }
  const data = { auditId, requestId: answer.requestId ?? execution.idempotencyKey };
  return { code: CODE.pending, message: answer.rationale ?? `The call to ${quote(tool)} awaits approval`, data };
}
