import { screen, screensFirst, withHandlesOf, withheldResult } from "../call/screen.ts";
import type { Policy } from "../policy/policy.ts";
import { editFrame } from "../rpc/edit_frame.ts";
import type { Frame } from "../rpc/frame.ts";
import { errorResponse, type Message, type Response } from "../rpc/message.ts";
import { redactLine } from "../secrets/redact.ts";
import { isList, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import type { Pipeline } from "../call/pipeline.ts";
import type { InFlight } from "./in_flight.ts";
import { filterTools, isTool } from "../rpc/list_tools.ts";

/**
 * Sees a server's frame before the client does, and gives the frame that the client gets. Work that the client need not
 * wait for is added to `afterwards`.
 */
export function screenFrame(frame: Frame, pipeline: Pipeline, inFlight: InFlight, afterwards: (() => void)[]): Frame {
  const { results, pins, toolHistory } = pipeline;
  const isListing = (response: Response): boolean => !inFlight.answeredBy(response)?.isCall;
  let lists = false;
  for (const message of frame.messages) {
    if (message.kind !== "response") {
      if (message.method === "notifications/tools/list_changed") pins.forget();
      afterwards.push(() => {
        if (message.kind === "notification") results.sawNotification(message);
        results.screenUnrecorded({ method: message.method }, message.params);
      });
      continue;
    }
    const tools = member(message.result, "tools");
    lists ||= tools !== undefined;
    const exchange = tools === undefined ? undefined : inFlight.answeredBy(message);
    if (exchange?.method !== "tools/list" || !isList(tools)) continue;
    const page = { first: !exchange.hasCursor, last: !textMember(message.result, "nextCursor") };
    afterwards.push(() => toolHistory.sawPage(tools.filter(isTool), page));
  }
  const shown = lists ? filterTools(frame, isListing, pipeline.listed) : frame;
  const policy = pipeline.policy();
  if (frame.local || !screensFirst(policy)) return shown;
  return withoutSecrets(shown, policy, (response) => {
    const exchange = inFlight.answeredBy(response);
    // A reply that no open request claims may be a call's late result.
    return !exchange || exchange.isCall || exchange.method.startsWith("tasks/");
  });
}

/** The part of a server's message that a model may come to read. */
function contentOf(message: Message): Json | undefined {
  return message.kind === "response" ? message.error ?? message.result : message.params;
}

/**
 * The frame that the client gets under `secrets.results: redact` or `deny`. A result with a secret is redacted or
 * withheld, and a server's request or notification is redacted under either. All other bytes stay as they came.
 */
function withoutSecrets(frame: Frame, policy: Policy, holdsResult: (response: Response) => boolean): Frame {
  const found = frame.messages.map((message) => {
    if (message.kind === "response" && !holdsResult(message)) return undefined;
    // A client may read either half of a reply that has both.
    const both = message.kind === "response" && message.error !== undefined && message.result !== undefined;
    const findings = screen(policy, both ? [message.error, message.result ?? null] : contentOf(message));
    return findings?.secrets.length ? findings : undefined;
  });
  if (found.every((findings) => !findings)) return frame;
  let at = 0;
  return editFrame({ ...frame, bytes: redactLine(frame.bytes) }, (redacted): JsonObject => {
    const findings = found[at], original = frame.messages[at++];
    if (original?.kind !== "response") {
      return redacted.params ? { ...redacted, params: withHandlesOf(original?.params, redacted.params) } : redacted;
    }
    if (findings?.handling === "deny") return errorResponse(original.id, withheldResult(findings));
    return redacted.result ? { ...redacted, result: withHandlesOf(original.result, redacted.result) } : redacted;
  });
}
