import { PolicyTrial } from "../../app/policy_trial.ts";
import { Home } from "../../home/home.ts";
import { HOOK_HOSTS } from "../../hook/aliases.ts";
import { UsageError } from "../../std/errors.ts";
import { suggest } from "../../std/suggest.ts";
import { quote } from "../../std/text.ts";
import type { Arguments } from "../arguments.ts";
import type { CallName } from "../check/calls.ts";
import { findHome, findLog } from "../home_flags.ts";
import { findTarget } from "../server_flags.ts";
import { warn } from "../terminal.ts";

const MODES = ["call", "cases", "replay"];
const REPLAY_ONLY = ["since", "until", "identity", "log", "store", "secret-file"];

export async function run(args: Arguments): Promise<number> {
  const target = findTarget(args);
  const [mode, second] = MODES.filter((name) => args.has(name));
  if (second) throw new UsageError(`--${mode} does not go with --${second}`);
  if (mode !== "call" && args.operands.length > 0) {
    throw new UsageError(`unexpected words; a server's command goes after "--"`);
  }
  if (mode && target) throw new UsageError(`--${mode} asks the policy alone, and takes no server`);
  const idle = mode === "replay" ? undefined : REPLAY_ONLY.find((name) => args.has(name));
  if (idle) throw new UsageError(`--${idle} goes with --replay`);

  const mappingPath = args.text("mapping"), policyPath = args.text("policy");
  // As with wrap, a mapping file brings in no home unasked. A policy file can be checked on a machine that has none.
  const usual = mappingPath === undefined && (policyPath === undefined || findHome(args).exists());
  const home = (usual ? findHome(args) : Home.given(args.text("home")))?.require();
  const trial = await PolicyTrial.open({ home, mappingPath, policyPath });
  const mappingsHome = mappingPath === undefined ? home : undefined;
  if (args.has("replay")) return await (await import("../check/replay.ts")).replay(trial.enforced(), args);

  const seen = new Set<string>();
  const checked = (server: string | undefined): string | undefined => {
    if (server !== undefined && mappingsHome && !seen.has(server)) warnOfFallback(mappingsHome, server, trial);
    if (server !== undefined) seen.add(server);
    return server;
  };
  const server = checked(args.text("name"));
  const nameOf = async (tool: string, given = server): Promise<CallName> => {
    const name = given !== undefined || args.has("mapping") ? { server: given, tool } : await splitName(trial, tool);
    if (name.server === undefined && !args.has("mapping")) warnOfNoServer(trial, tool);
    return { ...name, server: checked(name.server) };
  };
  const { checkCall, checkCases } = await import("../check/calls.ts");
  const call = args.text("call"), cases = args.text("cases");
  if (call !== undefined) return await checkCall(trial, await nameOf(call), args.operands[0] ?? "{}");
  if (cases !== undefined) return await checkCases(trial, nameOf, cases);
  const toCheck = { home: mappingsHome, name: server, target, logPath: home && findLog(args) };
  return await (await import("../check/files.ts")).checkFiles(trial, toCheck);
}

/** `SERVER/TOOL` names both, unless the server or its mapping is given, or the slash is part of a tool's name. */
async function splitName(trial: PolicyTrial, name: string): Promise<CallName> {
  const [, server, tool] = /^(?!resources\/read$|prompts\/get$)([^/]+)\/(.+)$/s.exec(name) ?? [];
  if (!server || !tool) return { tool: name };
  const { policy } = await trial.policyFor(undefined);
  return policy.tools.has(name) || policy.passthrough.has(name) ? { tool: name } : { server, tool };
}

function warnOfFallback(home: Home, server: string, trial: PolicyTrial): void {
  if (home.mapping(server) !== home.defaultMapping || server === "default") return;
  const servers = [...trial.servers.keys(), ...HOOK_HOSTS];
  if (servers.includes(server)) return;
  const hint = suggest(server, [...home.mappedServers(), ...servers]);
  warn(`warning: no mapping and no configured server is named ${quote(server)}, so the default mapping applies${hint}`);
}

function warnOfNoServer({ files }: PolicyTrial, tool: string): void {
  if (!files.some(({ rules }) => rules.some((rule) => rule.tools))) return;
  warn(`warning: ${quote(tool)} names no server, so a rule for a server or a host may not hold; write SERVER/TOOL`);
}
