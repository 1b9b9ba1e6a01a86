// What the hosts' built-in tools do, in the four terms that rules can use for every host: shell, read, write and fetch.
import type { PathContext } from "../policy/paths/candidates.ts";
import type { ToolCall } from "../policy/ruling.ts";
import { isList, type Json, type JsonObject, member } from "../std/json.ts";
import { shellWord } from "../std/shell.ts";

type Alias = NonNullable<ToolCall["aliases"]>[number];
type Kind = "shell" | "read" | "write" | "fetch" | "patch";

/** Each host's built-in tools, by what they do. Cursor and VS Code run the hooks that are set up for Claude Code. */
const TOOLS: Readonly<Record<string, Partial<Record<Kind, readonly string[]>>>> = {
  "claude-code": {
    shell: ["Bash", "PowerShell", "Monitor"],
    read: ["Read", "Glob", "Grep", "LS", "NotebookRead"],
    write: ["Write", "Edit", "MultiEdit", "NotebookEdit"],
    fetch: ["WebFetch"],
  },
  codex: { shell: ["Bash", "shell", "exec_command", "write_stdin"], read: ["view_image"], patch: ["apply_patch"] },
  gemini: {
    shell: ["run_shell_command"],
    read: ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"],
    write: ["write_file", "replace"],
    fetch: ["web_fetch"],
  },
  cursor: { shell: ["Shell"], read: ["Read", "Grep"], write: ["Write", "Delete"], fetch: ["WebFetch"] },
  vscode: {
    shell: ["run_in_terminal"],
    read: ["read_file", "list_dir"],
    write: ["create_file", "create_directory", "replace_string_in_file", "insert_edit_into_file"],
    patch: ["apply_patch"],
    fetch: ["fetch_webpage"],
  },
};

/** The server names under which hooks record built-in tools. */
export const HOOK_HOSTS: readonly string[] = Object.keys(TOOLS);

const COMMAND_KEYS = ["command", "cmd", "chars"];
const PATH_KEYS = ["file_path", "filePath", "notebook_path", "absolute_path", "path", "dir_path", "dirPath", "paths"];
const CONTENT_KEYS = ["content", "old_string", "new_string", "oldString", "newString", "edits", "new_source"];
/** The tools whose `pattern` is a text to search for. For others it is a glob. */
const SEARCH_TOOLS = ["Grep", "grep_search", "search_file_content"];
/** The lines of a patch that name a file. Codex trims a line before it reads it. */
const PATCHED_FILE = /^[^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$/gm;

/** The texts under these keys, each given alone or in a list. */
function textsIn(args: JsonObject, keys: readonly string[]): string[] {
  return keys.flatMap((key): readonly (Json | undefined)[] => {
    const value = member(args, key);
    return isList(value) ? value : [value];
  }).filter((value) => typeof value === "string");
}

/** The folders in which a shell tool is told to run, besides the host's own. */
export function foldersOf(args: JsonObject): string[] {
  return textsIn(args, ["workdir", "dir_path", "working_directory", "cwd"]);
}

/** Why a shell tool's call cannot be judged. Undefined if it can, or is no such call. */
export function unreadableCommand(server: string, { tool, args }: ToolCall): string | undefined {
  const unreadable = kindOf(server, tool) === "shell" && !["write_stdin", "Monitor"].includes(tool) &&
    textsIn(args, COMMAND_KEYS).length === 0;
  return unreadable ? "it holds no command" : undefined;
}

function kindOf(server: string, tool: string): string | undefined {
  const tools = Object.hasOwn(TOOLS, server) ? TOOLS[server] : undefined;
  return Object.entries(tools ?? {}).find(([, names]) => names.includes(tool))?.[0];
}

/** A call with what is known of its tool, if that is a host's built-in one. */
export function withAliases(server: string, call: ToolCall, context: PathContext): ToolCall {
  const contentKeys = kindOf(server, call.tool) === "write"
    ? CONTENT_KEYS
    : SEARCH_TOOLS.includes(call.tool)
    ? ["pattern"]
    : [];
  const aliases = aliasesOf(server, call, context);
  return aliases ? { ...call, aliases, contentKeys } : call;
}

/** A call as one alias for each command, file or URL. Paths are made absolute. Undefined if the tool has no alias. */
function aliasesOf(
  server: string,
  { tool, args }: ToolCall,
  { bases, userHome }: PathContext,
): Alias[] | undefined {
  const absolute = (path: string): string =>
    /^(?:[\\/]|[A-Za-z]:)/.test(path)
      ? path
      : /^~(?:$|\/)/.test(path)
      ? userHome + path.slice(1)
      : `${bases[0]}/${path}`;
  const files = (alias: string, paths: readonly string[]): Alias[] =>
    [...new Set(paths)].map((path) => ({ tool: alias, args: { path: absolute(path) } }));
  const patched = (patch: string): string[] => [...patch.matchAll(PATCHED_FILE)].map(([, path = ""]) => path.trim());
  const orWorkingFolder = (paths: readonly string[]): readonly string[] => paths.length > 0 ? paths : bases.slice(0, 1);
  switch (kindOf(server, tool)) {
    case "shell": {
      const words = textsIn(args, COMMAND_KEYS);
      const command = words.length === 1 ? words.join() : words.map((word) => shellWord(word)).join(" ");
      // Codex applies a patch that a shell command pipes to apply_patch.
      const writes = server === "codex" && command.includes("*** Begin Patch") ? patched(command) : [];
      return [{ tool: "shell", args: { command } }, ...files("write", writes)];
    }
    case "read":
      return files(
        "read",
        orWorkingFolder(textsIn(args, tool === "read_many_files" ? ["include", "paths"] : PATH_KEYS)),
      );
    case "write":
      return files("write", orWorkingFolder(textsIn(args, PATH_KEYS)));
    case "patch":
      return files("write", orWorkingFolder(textsIn(args, ["command", "input", "patch"]).flatMap(patched)));
    case "fetch": {
      const named = textsIn(args, ["url", "urls"]);
      // Gemini CLI fetches each word of its prompt that is a URL.
      const urls = named.length > 0
        ? named
        : textsIn(args, ["prompt"]).join(" ").split(/\s+/).filter((word) => word.includes("://"));
      return (urls.length > 0 ? urls : [""]).map((url) => ({ tool: "fetch", args: { url } }));
    }
    default:
      return undefined;
  }
}
