// The hook's questions about MCP tools, asked of this computer. Each file is read once for both.
import { variable } from "../../os/env.ts";
import type { Host } from "../host.ts";
import { Reader } from "../machine.ts";
import { isWrapped, type ServerInUse, splitToolName } from "../wrapped_here.ts";
import { HOSTS } from "../known_hosts.ts";
import { thisMachine } from "./machine.ts";
import { ownProgram } from "./own_path.ts";

let cached: Reader | undefined;

function reader(): Reader {
  return cached ??= new Reader(thisMachine(variable("WARLOG_SYSTEM_ROOT")));
}

function hostNamed(id: string): Host | undefined {
  return HOSTS.find((host) => host.id === id);
}

/** An event's `cwd` follows the agent's `cd`, but servers come from the folder in which the session began. */
function sessionFolder(host: string, cwd: string): string {
  return (host === "claude-code" && variable("CLAUDE_PROJECT_DIR")) || cwd;
}

/** Whether a proxy records this server's calls in the home's log, so that the hook must not. False in doubt. */
export function isWrappedHere(asked: ServerInUse & { readonly host: string }): boolean {
  const host = hostNamed(asked.host);
  return host !== undefined &&
    isWrapped(reader(), host, { ...asked, cwd: sessionFolder(host.id, asked.cwd) }, ownProgram());
}

/** See `splitToolName`. A server that is not `configured` must be taken as not wrapped. */
export function splitMcpToolName(
  { host: id, toolName, cwd, server }: { host: string; toolName: string; cwd: string; server?: string },
): ReturnType<typeof splitToolName> {
  const host = hostNamed(id);
  return host && splitToolName(reader(), host, toolName, sessionFolder(id, cwd), server);
}
