import type { LogSource } from "../log/source.ts";
import { eventKindOf, evidenceOf, policyIn } from "./evidence.ts";
import { entryOf, linesBackward } from "./lines.ts";
import { sizeOrAbsent } from "./log_size.ts";

/** Whether any of the last rows of these logs was written where a policy file applies. */
export async function endUnderPolicy(sources: readonly LogSource[]): Promise<boolean> {
  for (const source of sources) {
    for await (const batch of linesBackward(source, await sizeOrAbsent(source) ?? 0)) {
      const entries = batch.map(entryOf).filter((entry) => entry !== undefined);
      if (entries.some((entry) => policyIn(evidenceOf(entry)) || eventKindOf(entry) !== undefined)) return true;
      if (entries.length > 0) break;
    }
  }
  return false;
}
