// How a tool ended, by its host's event, and how to keep its secrets from the model.
import { type CallResult, CANCELLED, type FailureTest, outcomeOf, TOOL_ERROR } from "../call/outcome.ts";
import { maskJson } from "../secrets/redact.ts";
import { compactJson, isList, isObject, type Json, member, textMember } from "../std/json.ts";
import type { HookEvent } from "./event.ts";

/** The lines that Gemini CLI adds after a shell command's output. It names an exit status only if that is not 0. */
const GEMINI_SHELL_END =
  /(?:\n((?:Exit Code|Signal): .*))?(\nBackground PIDs: .*)?\nProcess Group PGID: \d+\s*(?:<\/untrusted_context>)?\s*$/;

function contentOf({ stage, whole }: HookEvent): Json {
  return (stage === "failed" ? whole.error ?? whole.error_message : whole.tool_response ?? whole.tool_output) ?? null;
}

/** True or false only where the host says so. */
function succeeded({ host, toolName, args }: HookEvent, content: Json): boolean | undefined {
  if (content === null) return undefined;
  if (host === "codex") {
    // A shell tool's response is the command's own output, which could say anything.
    const status = toolName === "apply_patch" ? /^Exit code: (-?\d+)\n/.exec(String(content))?.[1] : undefined;
    return status === undefined ? undefined : status === "0";
  }
  if (host === "gemini") {
    if (member(content, "error")) return false;
    if (toolName !== "run_shell_command") return true;
    const end = GEMINI_SHELL_END.exec((textMember(content, "llmContent") ?? "").slice(-2000));
    return !end || args.is_background === true ? undefined : end[1] === undefined;
  }
  // Claude Code has an event of its own for a failure. A command that it moved to the background has not ended.
  const goesOn = member(content, "backgroundTaskId") !== undefined || member(content, "interrupted") === true;
  return host === "claude-code" && !goesOn ? true : undefined;
}

/** `isMcp` says that the tool is an MCP server's, whose mapping may have a `failureWhen`. */
export function outcomeOfEvent(event: HookEvent, isMcp: boolean, failureWhen: FailureTest | undefined): CallResult {
  const content = contentOf(event);
  if (event.stage === "failed") return { ...event.whole.is_interrupt === true ? CANCELLED : TOOL_ERROR, content };
  // Codex hands on an MCP result whole, and Claude Code its content alone.
  const result = !isMcp ? undefined : isList(content) ? { content } : member(content, "content") ? content : undefined;
  if (result) return { ...outcomeOf({ result, error: undefined }, failureWhen), content };
  const success = succeeded(event, content);
  if (success === false) return { ...TOOL_ERROR, content };
  return success && !failureWhen
    ? { outcome: "success", status: "complete", content }
    : { outcome: "expired", status: "unknown_result", content };
}

/** Whether the host lets a hook replace what the model gets of this result. */
export function canRedact({ host, stage }: HookEvent): boolean {
  return stage === "after" && ["claude-code", "codex", "gemini"].includes(host);
}

/** The hook's answer that gives the model the result without its secrets. */
export function redaction(event: HookEvent): string {
  const content = contentOf(event);
  if (event.host === "claude-code") {
    return compactJson({ hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput: maskJson(content) } });
  }
  // Codex and Gemini CLI can only put the reason for a block in a result's place.
  const masked = maskJson(isObject(content) ? content.llmContent ?? content : content);
  const text = typeof masked === "string" ? masked : compactJson(masked);
  return compactJson({ decision: "block", reason: `The tool ran. Policy removed secrets from its result:\n${text}` });
}
