import { governCall } from "../call/govern.ts";
import type { Pipeline } from "../call/pipeline.ts";
import { beside } from "../log/node/side_path.ts";
import { sha256 } from "../os/hashing.ts";
import type { Policy } from "../policy/policy.ts";
import { patternFileAt } from "../prefetch/node/pattern_file.ts";
import { PrefetchingPeer } from "../prefetch/prefetching_peer.ts";
import { canonicalBytes } from "../std/json.ts";
import type { PipelineSettings } from "./open_pipeline.ts";

/** Gives the function that puts prefetching around a server. */
export function prefetching(
  prefetch: NonNullable<Policy["prefetch"]>,
  pipeline: () => Pipeline,
  { policy, logPath, identity, warn }: PipelineSettings,
): Pipeline["around"] {
  return (server) =>
    new PrefetchingPeer(server, {
      ...prefetch,
      file: patternFileAt(beside(logPath, `prefetch-${sha256(policy().server).slice(0, 12)}`)),
      govern: (open) => governCall(open, pipeline()),
      fingerprint: (value) => sha256(canonicalBytes([identity.salt, "habit", value])).slice(0, 32),
      subjects: () => pipeline().executions.subjects(),
      warn,
    });
}
