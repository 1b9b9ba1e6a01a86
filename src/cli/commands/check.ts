import { PolicyTrial } from "../../app/policy_trial.ts";
import { Home } from "../../home/home.ts";
import { HOOK_HOSTS } from "../../hook/aliases.ts";
import { UsageError } from "../../std/errors.ts";
import { suggest } from "../../std/suggest.ts";
import { quote } from "../../std/text.ts";
import type { Arguments } from "../arguments.ts";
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
  const { server, tool } = await namesOf(args, trial);
  if (server !== undefined && mappingsHome && !args.has("replay")) warnOfFallback(mappingsHome, server, trial);

  if (args.has("replay")) return await (await import("../check/replay.ts")).replay(trial.enforced(), args);
  const { checkCall, checkCases } = await import("../check/calls.ts");
  if (tool !== undefined) return await checkCall(trial, server, tool, args.operands[0] ?? "{}");
  const cases = args.text("cases");
  if (cases !== undefined) return await checkCases(trial, server, cases);
  const toCheck = { home: mappingsHome, name: server, target, logPath: home && findLog(args) };
  return await (await import("../check/files.ts")).checkFiles(trial, toCheck);
}

/** `--call SERVER/TOOL` names both, unless `--name` or `--mapping` is given, or the slash is part of a tool's name. */
async function namesOf(args: Arguments, trial: PolicyTrial): Promise<{ server?: string; tool?: string }> {
  const name = args.text("name"), call = args.text("call");
  const [, server, tool] = /^(?!resources\/read$|prompts\/get$)([^/]+)\/(.+)$/s.exec(call ?? "") ?? [];
  if (name !== undefined || args.has("mapping") || call === undefined || !server) return { server: name, tool: call };
  const { policy } = await trial.policyFor(undefined);
  return policy.tools.has(call) || policy.passthrough.has(call) ? { tool: call } : { server, tool };
}

function warnOfFallback(home: Home, server: string, trial: PolicyTrial): void {
  if (home.mapping(server) !== home.defaultMapping || server === "default") return;
  const servers = [...trial.servers.keys(), ...HOOK_HOSTS];
  if (servers.includes(server)) return;
  const hint = suggest(server, [...home.mappedServers(), ...servers]);
  warn(`warning: no mapping and no configured server is named ${quote(server)}, so the default mapping applies${hint}`);
}
