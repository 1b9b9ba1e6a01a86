import { causeOf } from "../../std/text.ts";
import type { Arguments } from "../arguments.ts";
import { type Audit, openAudit } from "../../app/open_audit.ts";
import { UsageError } from "../../std/errors.ts";
import { runStdio } from "../../app/run_stdio.ts";
import { warn } from "../terminal.ts";
import type { Target } from "../../app/upstream.ts";
import { requireTarget } from "../server_flags.ts";
import { readAuditFlags, readStdioFlags } from "../proxy_flags.ts";
import { findPolicyFile } from "../../home/policy_files.ts";

/** Undefined if the audit cannot start and the server is to run without it. Once it has started, nothing falls back. */
async function auditOrFallback(args: Arguments, target: Target): Promise<Audit | undefined> {
  if (!args.has("fallback")) return await openAudit(readAuditFlags(args, target));
  if (args.has("strict")) throw new UsageError("--fallback cannot be combined with --strict");
  if (target.remote) throw new UsageError("--fallback is for stdio servers only");
  try {
    return await openAudit(readAuditFlags(args, target));
  } catch (error) {
    // An administrator's policy applies to every proxy, whatever its flags say.
    if (error instanceof UsageError || findPolicyFile("admin", undefined)) throw error;
    warn(causeOf(error));
    warn(
      "WARNING: this server runs UNAUDITED, as --fallback direct allows: no call is recorded, and no policy applies",
    );
    return undefined;
  }
}

export async function run(given: Arguments): Promise<number> {
  const args = given.has("copy-of") ? (await import("../host_copy.ts")).argumentsOfCopy(given) : given;
  const target = requireTarget(args);
  return await runStdio(readStdioFlags(args, target), await auditOrFallback(args, target));
}
