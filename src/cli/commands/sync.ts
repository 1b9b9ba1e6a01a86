import type { Arguments } from "../arguments.ts";
import { report } from "../host_report.ts";
import { readRequest } from "../host_request.ts";
import { workOnHosts } from "../host_work.ts";

export async function run(args: Arguments): Promise<number> {
  const request = readRequest("sync", args);
  return report(request, await workOnHosts(request));
}
