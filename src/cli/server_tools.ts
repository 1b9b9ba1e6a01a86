import type { Tool } from "../rpc/list_tools.ts";
import { surveyTools } from "../rpc/survey.ts";
import { NAME, VERSION } from "../version.ts";
import type { Target } from "./upstream.ts";

/** Starts a server, lists its tools and stops it. No tool is called. */
export async function serverTools(target: Target): Promise<Tool[]> {
  const upstream = await target.start();
  try {
    const refusal = await upstream.admission?.check();
    if (refusal) throw new Error(`Cannot list the tools: ${refusal.message}`);
    return await surveyTools(upstream.peer, { name: NAME, version: VERSION });
  } finally {
    await upstream.finish();
  }
}
