/**
 * Governs a host's built-in tools, and the MCP servers that no proxy wraps, through the hooks that the host runs before
 * and after each tool. This file reads a host's event, `aliases.ts` says what a built-in tool does, `result.ts` how it
 * ended, and `find_intent.ts` which row the result belongs to. `app/run_hook.ts` puts them to work.
 *
 * @module
 */
import { type CallContext, declared } from "../call/context.ts";
import { isList, isObject, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import { decodeFile, quote } from "../std/text.ts";

/** What a host says of one tool call. */
export interface HookEvent {
  /** The host that sent it, which is the server of its built-in tools. */
  readonly host: string;
  /** `failed` is an event after the tool that the host sends only for a failure. */
  readonly stage: "before" | "after" | "failed";
  readonly toolName: string;
  readonly args: JsonObject;
  readonly cwd: string | undefined;
  readonly context: CallContext;
  /** What the host adds about an MCP tool, if anything. */
  readonly mcp?: {
    readonly server: string;
    readonly tool?: string;
    readonly source?: string;
    readonly argv?: string[];
  };
  readonly whole: JsonObject;
}

const CLAUDE_STAGES = { PreToolUse: "before", PostToolUse: "after", PostToolUseFailure: "failed" } as const;
const STAGES: Readonly<Record<string, Readonly<Record<string, HookEvent["stage"]>>>> = {
  "claude-code": CLAUDE_STAGES,
  codex: { PreToolUse: "before", PostToolUse: "after" },
  gemini: { BeforeTool: "before", AfterTool: "after" },
  cursor: { ...CLAUDE_STAGES, preToolUse: "before", postToolUse: "after", postToolUseFailure: "failed" },
  vscode: CLAUDE_STAGES,
};
/** Events that concern no tool. */
const IGNORED = /^(?:Session(?:Start|End)|UserPromptSubmit|Notification|Stop|SubagentStop|PreCompact)$/;
const MAX_VALUES = 1_000_000;

/** Undefined for an event that concerns no tool. Throws, with the cause, for anything that is not as `named` sends it. */
export function readEvent(named: string, input: Uint8Array): HookEvent | undefined {
  const parsed = parseJson(decodeFile(input, "the event"), MAX_VALUES);
  if (!parsed.ok || !isObject(parsed.value)) throw new Error("the event is not a JSON object, or is too complex");
  if (parsed.repeats) throw new Error("a key appears twice in the event");
  const whole = parsed.value;
  const host = named === "claude-code" ? senderOf(whole) : named;
  const name = textMember(whole, "hook_event_name") ?? textMember(whole, "hookEventName");
  if (name === undefined) throw new Error("the event has no hook_event_name");
  if (IGNORED.test(name) && whole.tool_name === undefined) return undefined;
  const stage = Object.entries(STAGES[host] ?? {}).find(([known]) => known === name)?.[1];
  if (!stage) throw new Error(`${host} sends no event ${quote(name)} around a tool`);
  const toolName = textMember(whole, "tool_name"), args = whole.tool_input;
  if (!toolName) throw new Error("the event has no tool_name");
  if (!isObject(args)) throw new Error("the event's tool_input is not an object");
  if (whole.cwd !== undefined && typeof whole.cwd !== "string") throw new Error("the event's cwd is not text");
  const context = {
    host,
    hostVersion: declared(whole, "cursor_version"),
    conversation: declared(whole, "session_id") ?? declared(whole, "conversation_id") ?? declared(whole, "sessionId"),
    callId: declared(whole, "tool_use_id"),
    model: declared(whole, "model"),
  };
  return { host, stage, toolName, args, cwd: whole.cwd || undefined, context, mcp: mcpOf(whole), whole };
}

/** Cursor and VS Code run the hooks in Claude Code's settings, with events of their own. */
function senderOf(event: Json): string {
  if (member(event, "cursor_version") !== undefined) return "cursor";
  return member(event, "hookEventName") === undefined ? "claude-code" : "vscode";
}

function mcpOf({ mcp_server: claude, mcp_context: gemini }: JsonObject): HookEvent["mcp"] {
  const name = textMember(claude, "name");
  if (name) return { server: name, source: textMember(claude, "source") };
  const server = textMember(gemini, "server_name"), words = member(gemini, "args");
  if (!server) return undefined;
  const argv = [member(gemini, "command"), ...isList(words) ? words : []].filter((word) => typeof word === "string");
  return { server, tool: textMember(gemini, "tool_name"), argv };
}
