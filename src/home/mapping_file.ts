import { readSmallFile } from "../os/files.ts";
import { nodeHashing } from "../os/hashing.ts";
import { loadPolicy, MAX_MAPPING } from "../policy/load_policy.ts";
import type { Policy } from "../policy/policy.ts";

export function readMapping(path: string): Promise<Policy> {
  return loadPolicy(readSmallFile(path, MAX_MAPPING), path, nodeHashing);
}
