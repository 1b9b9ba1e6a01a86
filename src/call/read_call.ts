import type { Policy } from "../policy/policy.ts";
import { invalid, type RpcError } from "../rpc/message.ts";
import { isObject, type Json, member, textMember } from "../std/json.ts";
import type { OpenCall } from "./open_call.ts";

/** Under a policy file, these requests are governed as calls of tools with the same names. */
const OTHER_CALLS = ["resources/read", "prompts/get"];
/** Parameters that belong to the protocol, and are no arguments. */
const PROTOCOL_KEYS = ["_meta", "requestState", "inputResponses", "task"];

/** Whether a request with this method is a call that the policy governs. */
export function isGoverned(policy: Policy | undefined, method: string): boolean {
  return method === "tools/call" || (policy !== undefined && policy.files.length > 0 && OTHER_CALLS.includes(method));
}

/** The tool and the arguments that a governed request names, whether or not they are well formed. */
export function namedIn(method: string, params: Json | undefined): { tool: string | undefined; args: Json } {
  if (method === "tools/call") return { tool: textMember(params, "name"), args: member(params, "arguments") ?? {} };
  if (!isObject(params)) return { tool: method, args: params ?? {} };
  return {
    tool: method,
    args: Object.fromEntries(Object.entries(params).filter(([key]) => !PROTOCOL_KEYS.includes(key))),
  };
}

/** The call that a governed request makes, or the error that refuses it. */
export function readCall(
  method: string,
  params: Json | undefined,
): Pick<OpenCall, "call" | "meta" | "requestState"> | RpcError {
  const { tool, args } = namedIn(method, params);
  if (tool === undefined) return invalid("a tools/call has no tool name");
  if (!isObject(args)) return invalid(`the arguments of a ${method} are not an object`);
  return { call: { tool, args }, meta: member(params, "_meta"), requestState: textMember(params, "requestState") };
}
