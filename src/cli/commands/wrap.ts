import { causeOf } from "../../bytes/text.ts";
import type { Arguments } from "../arguments.ts";
import { type Audit, openAudit } from "../audit.ts";
import { UsageError } from "../errors.ts";
import { proxyStdio } from "../proxy_stdio.ts";
import { warn } from "../terminal.ts";
import { requireTarget, type Target } from "../upstream.ts";

/** Undefined if the audit cannot start and the server is to run without it. Once it has started, nothing falls back. */
async function auditOrFallback(args: Arguments, target: Target): Promise<Audit | undefined> {
  if (!args.has("fallback")) return await openAudit(args, target.label);
  if (args.has("strict")) throw new UsageError("--fallback cannot be combined with --strict");
  if (target.remote) throw new UsageError("--fallback is for stdio servers only");
  try {
    return await openAudit(args, target.label);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    warn(causeOf(error));
    warn(
      "WARNING: this server runs UNAUDITED, as --fallback direct allows: no call is recorded, and no policy applies",
    );
    return undefined;
  }
}

export async function run(args: Arguments): Promise<number> {
  const target = requireTarget(args);
  const audit = await auditOrFallback(args, target);
  let closed: Promise<void> | undefined;
  const close = async (): Promise<void> => await (closed ??= audit?.close());
  try {
    return await proxyStdio(args, target, audit?.stations, close);
  } finally {
    await close();
  }
}
