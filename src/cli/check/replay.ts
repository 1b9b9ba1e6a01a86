import type { PolicyTrial } from "../../app/policy_trial.ts";
import { decidedBy, type RulingName, verdictOf } from "../../policy/explain.ts";
import type { Call } from "../../query/call.ts";
import { CONTENT_STATES, valueOf } from "../../query/content.ts";
import { shortId } from "../../query/format.ts";
import { allCalls } from "../../query/several.ts";
import { hasMarker } from "../../secrets/redact.ts";
import { secretHandling } from "../../policy/combine.ts";
import { isObject } from "../../std/json.ts";
import { count, printable } from "../../std/text.ts";
import type { Arguments } from "../arguments.ts";
import { CallContents } from "../call_contents.ts";
import { readFilter } from "../filter_flags.ts";
import { OpenedLogs } from "../opened_logs.ts";
import { emit, print, warn } from "../terminal.ts";

/** The refusals that a ruling causes. A call with any other, such as its rate limit's, had passed the rules. */
const REFUSED_BY_RULING = ["rule", "secret", "unmapped", "ambiguous", "unrecordable"];

/** The ruling that a call got. Undefined if the policy never judged it. */
function recordedVerdict({ decision, status, decidedBy: people }: Call): RulingName | undefined {
  if (decision === "prefetch" || status === "invalid") return undefined;
  if (decision === "refused") return REFUSED_BY_RULING.includes(status ?? "") ? "deny" : undefined;
  if (decision === "denied") return people.length > 0 ? "ask" : "deny";
  if (decision === "failed") return undefined;
  return decision === "allowed" || (decision === "approved" && people.length === 0) ? "allow" : "ask";
}

/** Judges the recorded calls again, and prints those whose ruling would change. */
export async function replay(trial: PolicyTrial, args: Arguments): Promise<number> {
  const filter = await readFilter(args);
  const logs = await OpenedLogs.open(args, []);
  const contents = await CallContents.open(args, logs.all);
  const skipped = new Map<string, number>();
  const only = args.text("name");
  let replayed = 0, changed = 0, masked = 0;
  try {
    for await (const calls of allCalls(await logs.present(false), filter)) {
      for (const call of calls) {
        const before = recordedVerdict(call), { server, tool, sent } = call;
        if (before === undefined || tool === null || server !== (only ?? server)) continue;
        const content = await contents.read(call, sent.content);
        const callArgs = valueOf(content);
        if (content?.state !== "kept" || !isObject(callArgs)) {
          const state = CONTENT_STATES[content?.state ?? "none"];
          skipped.set(state, (skipped.get(state) ?? 0) + 1);
          continue;
        }
        replayed++;
        if (sent.secrets.length > 0 && hasMarker(content.text ?? "")) masked++;
        const { policy, mappingPath, ruling } = await trial.judge({
          server,
          tool,
          args: callArgs,
          cwd: call.context?.cwd,
        });
        // The secret itself was masked before it was sealed, so the row's finding stands in for it.
        const forSecret = sent.secrets.length > 0 && secretHandling(policy.files, "arguments") === "deny";
        const after = forSecret ? "deny" : verdictOf(ruling);
        if (after === before) continue;
        changed++;
        const cause = after === verdictOf(ruling) ? decidedBy(policy, mappingPath, ruling) : 'the key "secrets"';
        const time = new Date(call.at).toISOString().replace(/\.\d+Z$/, "Z");
        const line = `${shortId(call.executionId)}  ${time}  ${server}/${tool}  ${before} -> ${after}  by ${cause}`;
        if (!await emit(`${printable(line)}\n`)) return 0;
      }
      logs.tellFaults();
    }
  } finally {
    await contents.close();
    await logs.close();
  }
  print(`${count(replayed, "call")} replayed: ${changed} would change.`);
  if (masked > 0) warn(`${count(masked, "call")} had secrets masked, which a condition may judge differently`);
  for (const [state, calls] of skipped) warn(`not replayed: ${count(calls, "call")} whose arguments are ${state}`);
  return contents.states.has("altered") || (replayed === 0 && skipped.size > 0) ? 1 : logs.status;
}
