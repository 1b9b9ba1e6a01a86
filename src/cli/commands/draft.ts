import { sha256 } from "../../os/facilities.ts";
import { draftMapping } from "../../policy/draft.ts";
import type { Arguments } from "../arguments.ts";
import { serverTools } from "../server_tools.ts";
import { emit } from "../terminal.ts";
import { requireTarget } from "../upstream.ts";

export async function run(args: Arguments): Promise<number> {
  await emit(draftMapping(await serverTools(requireTarget(args)), sha256));
  return 0;
}
