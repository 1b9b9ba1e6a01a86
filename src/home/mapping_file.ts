import { readSmallFile } from "../os/files.ts";
import { nodeHashing } from "../os/hashing.ts";
import { MAX_DOCUMENT } from "../policy/document.ts";
import { loadPolicy } from "../policy/load_policy.ts";
import type { Policy, PolicyFile } from "../policy/policy.ts";

/** Reads a mapping alone. `files` serve only to tell whether its approvals have enough approvers. */
export function readMappingUnder(files: readonly PolicyFile[], path: string): Promise<Policy> {
  return loadPolicy(readSmallFile(path, MAX_DOCUMENT), path, nodeHashing, files.flatMap((file) => file.approvers));
}
