import { existsSync } from "node:fs";
import { member, textMember } from "../../std/json.ts";
import { causeOf, count, printable } from "../../std/text.ts";
import { formatSize } from "../../std/units.ts";
import type { Finding } from "../../hosts/file_review.ts";
import { FileLogSource } from "../../log/node/source.ts";
import type { Arguments } from "../arguments.ts";
import { Home } from "../../home/home.ts";
import type { HostResult } from "../../hosts/host_result.ts";
import { builtinJson, coverageLine, printJson, problemsOf, warnOfUnknownNames } from "../print/hosts.ts";
import { readRequest } from "../host_flags.ts";
import { workOnHosts } from "../../hosts/node/apply.ts";
import { type LastCalls, lastCalls, LOOK_BACK } from "../../query/last_seen.ts";
import { print, warn } from "../terminal.ts";
import { findHome } from "../home_flags.ts";
import { withStartChecks } from "../../app/start_check.ts";

/** Gives the time of a server's last call. `whole` says that the whole log was searched, so no time means no call. */
type Lookup = (finding: Finding) => { readonly time: string | undefined; readonly whole: boolean };

/** The log that a server's calls go to. Undefined if a wrapped entry names neither a log nor a home. */
function logOf({ entry, wrapper }: Finding, own: Home): string | undefined {
  if (!wrapper) return own.log;
  return textMember(member(entry, "env"), "WARLOG_AUDIT_LOG") ??
    (wrapper.home ? new Home(wrapper.home).log : undefined);
}

async function readLastCalls(findings: readonly Finding[], own: Home): Promise<Lookup> {
  const nameOf = ({ name, wrapper }: Finding): string => wrapper?.name ?? name;
  const logs = new Map<string | undefined, LastCalls>();
  for (const [path, sharing] of Map.groupBy(findings, (finding) => logOf(finding, own))) {
    if (path === undefined) continue;
    try {
      const names = sharing.map(nameOf);
      logs.set(
        path,
        existsSync(path) ? await lastCalls(new FileLogSource(path), names) : { times: new Map(), whole: true },
      );
    } catch (error) {
      warn(`the times of calls in ${path} are not known: ${causeOf(error)}`);
    }
  }
  return (finding) => {
    const log = logs.get(logOf(finding, own));
    return { time: log?.times.get(nameOf(finding)), whole: log?.whole === true && nameOf(finding) !== "" };
  };
}

function describe(finding: Finding, lookup: Lookup): string {
  const { time, whole } = lookup(finding);
  const none = whole ? "no call yet" : `no call found in the log's last ${formatSize(LOOK_BACK)}`;
  const last = time === undefined ? finding.state === "audited" && none : `last call ${time.replace(/\.\d+Z$/, "Z")}`;
  return [last, finding.reason].filter((part) => part).join("; ");
}

function printHost({ host, findings, problems, builtin }: HostResult, lookup: Lookup): void {
  print(host.label);
  const width = Math.min(32, Math.max(0, ...findings.map(({ name }) => printable(name).length)));
  for (const [project, group] of Map.groupBy(findings, (finding) => finding.project)) {
    if (project !== undefined) print(`  in ${printable(project)}`);
    for (const finding of group) {
      const columns = [finding.state.padEnd(9), printable(finding.name).padEnd(width), finding.scope.padEnd(7)];
      print(`    ${columns.join("  ")}  ${printable(describe(finding, lookup))}`);
    }
  }
  if (findings.length + problems.length === 0) print("    no servers");
  if (builtin) {
    const { state, scope, reason } = builtin, how = state === "audited" ? `audited, by ${scope} hooks` : "not audited";
    print(printable(`  built-in tools: ${[how, reason].filter(Boolean).join("; ")}`));
  }
  for (const { file, cause } of problems) print(printable(`  cannot read ${file}: ${cause}`));
  const reach = builtin?.state === "audited" ? "governed by the hooks alone" : "out of any config's reach";
  if (host.unreachable) print(`  ${reach}: ${host.unreachable.join("; ")}`);
  print("");
}

export async function run(args: Arguments): Promise<number> {
  const request = readRequest("status", args);
  const all = await withStartChecks(await workOnHosts(request), findHome(args));
  warnOfUnknownNames(request, all);
  const results = all.filter(({ present, builtin, findings, problems }) =>
    present || builtin || findings.length + problems.length > 0
  );
  for (const { findings } of results) findings.sort((a, b) => Number(!!a.project) - Number(!!b.project));
  const findings = results.flatMap((result) => result.findings);
  const problems = problemsOf(results);
  const lookup = await readLastCalls(findings, findHome(args));
  const total = (state: Finding["state"]): number => findings.filter((finding) => finding.state === state).length;
  if (args.has("json")) {
    printJson({
      version: 1,
      servers: results.flatMap(({ host, findings }) =>
        findings.map((finding) => {
          const { name, scope, project = null, file, state, reason = null } = finding;
          return { host: host.id, name, scope, project, file, state, reason, lastCall: lookup(finding).time ?? null };
        })
      ),
      builtin: builtinJson(results),
      unreachable: results.flatMap(({ host }) => (host.unreachable ?? []).map((what) => ({ host: host.id, what }))),
      problems,
    });
  } else if (results.length === 0) {
    print("No host's config was found.");
  } else {
    for (const result of results) printHost(result, lookup);
    const unread = problems.length > 0 ? ` ${count(problems.length, "file")} could not be read.` : "";
    print(`${total("audited")} audited, ${total("unaudited")} unaudited, ${total("inactive")} inactive.${unread}`);
    print(coverageLine(results));
  }
  const hooksFail = results.some(({ builtin }) => builtin?.state === "unaudited");
  return args.has("check") && (total("unaudited") + problems.length > 0 || hooksFail) ? 1 : 0;
}
