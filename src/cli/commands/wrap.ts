import type { Arguments } from "../arguments.ts";
import { openAudit } from "../audit.ts";
import { proxyStdio } from "../proxy_stdio.ts";
import { requireTarget } from "../upstream.ts";

export async function run(args: Arguments): Promise<number> {
  const target = requireTarget(args);
  const audit = await openAudit(args, target.label);
  try {
    return await proxyStdio(args, target, audit.stations);
  } finally {
    await audit.close();
  }
}
