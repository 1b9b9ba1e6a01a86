import { count, printable, quote } from "../../std/text.ts";
import { compareTools } from "../../policy/compare_tools.ts";
import { pinText } from "../../policy/pin.ts";
import type { Policy } from "../../policy/policy.ts";
import type { Arguments } from "../arguments.ts";
import { UsageError } from "../../std/errors.ts";
import { explainCall } from "../../policy/explain.ts";
import { readMapping } from "../../home/mapping_file.ts";
import { serverTools } from "../../app/server_tools.ts";
import { print, warn } from "../terminal.ts";
import { findHome } from "../home_flags.ts";
import { findTarget } from "../server_flags.ts";
import { sha256 } from "../../os/hashing.ts";

const UNMAPPED_HANDLING: Readonly<Record<Policy["unmapped"], string>> = {
  forward: "forwarded with no record",
  record: "recorded and forwarded",
  refuse: "refused",
};

export async function run(args: Arguments): Promise<number> {
  const target = findTarget(args);
  const call = args.text("call");
  if (call === undefined && args.operands.length > 0) {
    throw new UsageError(`unexpected words; a server's command goes after "--"`);
  }
  if (call !== undefined && target) throw new UsageError("--call asks the mapping alone, and takes no server");
  const path = args.text("mapping") ?? findHome(args).require().mapping(args.text("name"));
  const policy = await readMapping(path);
  if (call !== undefined) {
    explainCall(policy, call, args.operands[0] ?? "{}").forEach((line) => print(line));
    return 0;
  }
  const summary = `${count(policy.tools.size, "tool")} mapped, ${policy.passthrough.size} passed through`;
  print(`${printable(path)} is valid: ${summary}, any other ${UNMAPPED_HANDLING[policy.unmapped]}.`);
  if (!target) return 0;

  const tools = await serverTools(target, warn);
  const { faults, unmapped } = compareTools(policy, tools, sha256);
  const byName = Map.groupBy(tools, ({ name }) => name);
  print(`The server lists ${count(byName.size, "tool")}.`);
  for (const [name, definitions] of byName) print(`  pin: ${pinText(definitions, sha256)}  ${quote(name)}`);
  for (const name of unmapped) print(`  unmapped: ${quote(name)} is ${UNMAPPED_HANDLING[policy.unmapped]}`);
  for (const fault of faults) print(`  fault: ${fault}`);
  print(faults.length === 0 ? "The mapping fits the server." : `The mapping has ${count(faults.length, "fault")}.`);
  return faults.length === 0 ? 0 : 1;
}
