import { draftCautious, draftMapping } from "../../policy/draft.ts";
import type { Arguments } from "../arguments.ts";
import { serverTools } from "../../app/server_tools.ts";
import { emit, warn } from "../terminal.ts";
import { requireTarget } from "../server_flags.ts";
import { sha256 } from "../../os/hashing.ts";

export async function run(args: Arguments): Promise<number> {
  const draft = args.has("preset") ? draftCautious : draftMapping;
  await emit(draft(await serverTools(requireTarget(args), warn), sha256));
  return 0;
}
