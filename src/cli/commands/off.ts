import type { Arguments } from "../arguments.ts";
import { report } from "../print/hosts.ts";
import { readRequest } from "../host_flags.ts";
import { changeHosts } from "../change_hosts.ts";

export async function run(args: Arguments): Promise<number> {
  const request = readRequest("off", args);
  return report(request, await changeHosts(request));
}
