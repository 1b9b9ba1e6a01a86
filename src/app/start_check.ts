// What `status` checks of a wrapped server besides its entry: that its proxy would start, and what the server can reach.
import { isAbsolute } from "node:path";
import { expandTilde, Home } from "../home/home.ts";
import { readIdentity } from "../home/identity.ts";
import { localPaths } from "../home/policy_files.ts";
import { PolicyWatcher } from "../home/policy_watcher.ts";
import { isWithin } from "../hosts/machine.ts";
import type { BuiltinState } from "../hosts/hooks/tool_hooks.ts";
import type { HostResult } from "../hosts/host_result.ts";
import type { Finding } from "../hosts/file_review.ts";
import { ANY_PLACEHOLDER } from "../hosts/placeholders.ts";
import { FileLogSource } from "../log/node/source.ts";
import { whyNotWritable } from "../log/node/writable.ts";
import { realPath } from "../os/real_path.ts";
import { decide } from "../policy/decide.ts";
import type { Policy } from "../policy/policy.ts";
import { entryOf, lineBefore } from "../query/lines.ts";
import { sizeOrAbsent } from "../query/log_size.ts";
import { member } from "../std/json.ts";
import { causeOf, quote } from "../std/text.ts";

/** A path in an entry, if it means the same here as it does to the host. */
function certain(path: string | undefined): string | undefined {
  return path && !ANY_PLACEHOLDER.test(path) && isAbsolute(expandTilde(path)) ? expandTilde(path) : undefined;
}

/** Reads what a proxy reads as it starts, and writes nothing. `usesHomes` says that its keys and log are the home's. */
async function tryStart(
  home: Home | undefined,
  name: string | undefined,
  mappingPath?: string,
  usesHomes = true,
): Promise<Policy> {
  const policy =
    (await PolicyWatcher.read({ home: home?.require(), mappingPath, serverName: name, paths: localPaths() })).policy();
  if (!home || !usesHomes) return policy;
  await readIdentity(home, () => undefined, policy.files);
  const unwritable = whyNotWritable(home.log);
  if (unwritable !== undefined) throw new Error(`Cannot write ${home.log}: ${unwritable}`);
  const tenant = await lastTenant(home.log);
  if (tenant && tenant !== policy.tenantId) throw new Error(`its tenant_id differs from the log's, ${quote(tenant)}`);
  return policy;
}

async function lastTenant(logPath: string): Promise<string | undefined> {
  const log = new FileLogSource(logPath);
  try {
    const last = await lineBefore(log, await sizeOrAbsent(log) ?? 0);
    return last && entryOf(last)?.tenantId;
  } finally {
    await log.close();
  }
}

function firstLine(error: unknown): string {
  return causeOf(error).split("\n", 1).join();
}

/** `starts` holds the tries so far. Hundreds of servers may share one mapping, and it is read once. */
async function checkServer(finding: Finding, starts: Map<string, Promise<Policy>>): Promise<Finding> {
  const { wrapper, entry, state } = finding;
  if (!wrapper || state !== "audited") return finding;
  const [homePath, mappingPath] = [certain(wrapper.home), certain(wrapper.mapping)];
  if (wrapper.mapping === undefined ? homePath === undefined : mappingPath === undefined) return finding;
  const home = homePath === undefined ? undefined : new Home(homePath);
  const usesHomes = !Object.keys(member(entry, "env") ?? {}).some((name) => /^WARLOG_(?!HEADER_|URL$)/.test(name));
  let policy: Policy;
  try {
    const name = wrapper.name || undefined;
    const key = JSON.stringify([homePath, mappingPath, home?.require().mapping(name), name === undefined, usesHomes]);
    const start = starts.get(key) ?? tryStart(home, name, mappingPath, usesHomes);
    starts.set(key, start);
    const shared = await start;
    policy = { ...shared, server: name ?? shared.server };
  } catch (error) {
    return { ...finding, state: "unaudited", reason: `its proxy cannot start: ${firstLine(error)}` };
  }
  const warning = home && homeWarning(home, wrapper.server, policy);
  return warning ? { ...finding, reason: [finding.reason, warning].filter(Boolean).join("; ") } : finding;
}

function homeWarning(home: Home, argv: readonly string[], policy: Policy): string | undefined {
  const real = realPath(home.path);
  // The word may be a flag with its value, or a container's volume.
  const given = argv.slice(1).flatMap((word) => word.split(/[=,]|(?<!^[A-Za-z]):(?!\/\/)/))
    .map((word) => certain(word.replace(/^\$(?:HOME|\{(?:HOME|env:HOME|userHome)\})(?=$|\/)/, "~")))
    .find((path) => path !== undefined && (isWithin(realPath(path), real) || isWithin(real, realPath(path))));
  if (given === undefined) return undefined;
  const ruling = decide(policy, { tool: "read_file", args: { path: home.key("hmac-secret") } });
  const guarded = ruling.kind === "refuse" && ruling.fileRule !== undefined;
  return `warning: its arguments give it the home, with the keys and the policy, through ${given}; ` +
    (guarded
      ? "only a rule keeps it out"
      : policy.files.length > 0
      ? "no rule keeps it out"
      : 'no rule keeps it out: run "init --policy"');
}

async function checkHook(builtin: BuiltinState, home: Home, host: string): Promise<BuiltinState> {
  try {
    if ((await tryStart(home, host)).files.length > 0) return builtin;
    return { ...builtin, reason: builtin.reason ?? 'warning: no rule keeps them out of the home: run "init --policy"' };
  } catch (error) {
    return { ...builtin, state: "unaudited", reason: `its hook refuses every call: ${firstLine(error)}` };
  }
}

/** The results, with each server and hook that could not start counted as not audited. */
export function withStartChecks(results: readonly HostResult[], home: Home): Promise<HostResult[]> {
  const starts = new Map<string, Promise<Policy>>();
  return Promise.all(results.map(async (result) => {
    const findings = await Promise.all(result.findings.map((finding) => checkServer(finding, starts)));
    const { builtin, host } = result;
    // An administrator's hook makes the home when it first runs.
    if (builtin?.state !== "audited" || (builtin.scope === "managed" && !home.exists())) return { ...result, findings };
    return { ...result, findings, builtin: await checkHook(builtin, home, host.id) };
  }));
}
