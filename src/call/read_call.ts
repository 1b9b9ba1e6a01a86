import { invalid, type RpcError } from "../rpc/message.ts";
import { isObject, type Json, member, textMember } from "../std/json.ts";
import type { OpenCall } from "./open_call.ts";

/** The call that the parameters of a `tools/call` make, or the error that refuses them. */
export function readCall(params: Json | undefined): Pick<OpenCall, "call" | "meta" | "requestState"> | RpcError {
  const tool = member(params, "name");
  const args = member(params, "arguments") ?? {};
  if (typeof tool !== "string") return invalid("a tools/call has no tool name");
  if (!isObject(args)) return invalid("the arguments of a tools/call are not an object");
  return { call: { tool, args }, meta: member(params, "_meta"), requestState: textMember(params, "requestState") };
}
