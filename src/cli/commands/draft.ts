import { draftMapping } from "../../policy/draft.ts";
import type { Arguments } from "../arguments.ts";
import { serverTools } from "../../app/server_tools.ts";
import { emit, warn } from "../terminal.ts";
import { requireTarget } from "../server_flags.ts";
import { sha256 } from "../../os/hashing.ts";

export async function run(args: Arguments): Promise<number> {
  await emit(draftMapping(await serverTools(requireTarget(args), warn), sha256));
  return 0;
}
