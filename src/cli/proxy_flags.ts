import type { AuditSettings } from "../app/open_audit.ts";
import type { StdioSettings } from "../app/run_stdio.ts";
import type { Target } from "../app/upstream.ts";
import { Home } from "../home/home.ts";
import { DEFAULT_DRAIN_MS } from "../relay/relay.ts";
import type { Arguments } from "./arguments.ts";
import { maxMessage } from "./server_flags.ts";
import { warn } from "./terminal.ts";
import { localPaths, remotePaths } from "../home/policy_files.ts";

export function readAuditFlags(args: Arguments, target: Target): AuditSettings {
  return {
    home: Home.given(args.text("home")),
    mappingPath: args.text("mapping"),
    serverName: args.text("name"),
    paths: target.remote ? remotePaths() : localPaths(args.server.slice(1)),
    strict: args.has("strict"),
    hideRefused: args.has("hide-refused"),
    durability: args.text("durability") === "os" ? "os" : "fsync",
    rotateAt: args.size("rotate-at"),
    statusPort: args.port("status"),
    upstream: target.label,
    warn,
  };
}

export function readStdioFlags(args: Arguments, target: Target): StdioSettings {
  return { target, drainMs: args.duration("drain") ?? DEFAULT_DRAIN_MS, maxMessage: maxMessage(args), warn };
}
