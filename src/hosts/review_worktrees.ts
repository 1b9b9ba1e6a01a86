import { wrapEntry } from "./entry.ts";
import type { Obstacle, Original, ServerList, WorktreeServer } from "./host.ts";
import { type FileReview, findingOf, wrapperFor } from "./file_review.ts";
import { copyIn } from "./review_entries.ts";

function obstacleOf(review: FileReview, { name, entry, obstacle }: WorktreeServer): Obstacle | undefined {
  const wrapped = obstacle ??
    wrapEntry(review.machine, review.host, entry, wrapperFor(review, name), review.goal.signIns);
  return "reason" in wrapped ? wrapped : undefined;
}

/** `original`, with an obstacle if its copy would hide a worktree's server that the proxy cannot run. */
export function withWorktrees(review: FileReview, original: Original, servers: readonly WorktreeServer[]): Original {
  if (original.obstacle) return original;
  for (const server of servers.filter(({ name }) => name === original.copyName)) {
    const obstacle = obstacleOf(review, server);
    if (!obstacle || obstacle.inactive) continue;
    return {
      ...original,
      obstacle: { reason: `its copy would hide the server in ${server.file}: ${obstacle.reason}` },
    };
  }
  return original;
}

/** Reports the servers of a project's worktrees. `list` is the project's local scope, whose copies run them. */
export function reviewWorktrees(review: FileReview, list: ServerList, servers: readonly WorktreeServer[]): void {
  const { machine, host, edit, rules } = review;
  for (const server of servers) {
    const local = edit.get([...list.path, server.name]);
    const copied = copyIn(review, list, server.name)?.origin === "project";
    const obstacle = local !== undefined && !copied
      ? { reason: "a local server of the same name takes its place", inactive: true }
      : obstacleOf(review, server);
    const entry = copied && !obstacle ? local ?? null : null;
    const lack = { reason: `it is a worktree's, and ${server.checkout} has no copy of that name to run it` };
    const disabled = rules.disabled?.({ ...server, project: server.checkout });
    review.findings.push(findingOf(machine, host, { ...server, entry }, obstacle ?? lack, disabled));
  }
}
