import { existsSync, statSync } from "node:fs";
import process from "node:process";
import { openStore } from "../../app/stores.ts";
import { checkedArguments, findById, subjectOf } from "../../approval/find_request.ts";
import { listOpen, type OpenRequest, peekArguments } from "../../approval/list_requests.ts";
import { SqliteStore } from "../../approval/node/sqlite_store.ts";
import { MAX_SIGNATURE } from "../../approval/ssh_signature.ts";
import {
  type ApproverDecision,
  type ApproverVerdict,
  MAX_ARGUMENTS_TEXT,
  VERDICTS,
  writeStatement,
} from "../../approval/statement.ts";
import type { ApprovalStore } from "../../approval/store.ts";
import {
  checkBeforeSigning,
  denial,
  type GrantChoice,
  grantDecision,
  submitStatement,
} from "../../approval/submit_vote.ts";
import { beside } from "../../log/node/side_path.ts";
import { bare } from "../../os/errors.ts";
import { readSmallFile } from "../../os/files.ts";
import { Failure, UsageError } from "../../std/errors.ts";
import { causeOf, decode, decodeFile, printable } from "../../std/text.ts";
import type { Arguments } from "../arguments.ts";
import { findHome, findLog } from "../home_flags.ts";
import { describeRequest, grantLines, requestLines } from "../print/approvals.ts";
import { signDecisions, type UnsignedDecision } from "../sign_decisions.ts";
import { emit, print, printError, warn } from "../terminal.ts";

interface Subcommand {
  readonly operands: number | "one or more";
  readonly flags?: readonly string[];
  /** May give an exit status. */
  run(store: ApprovalStore, operands: readonly string[], args: Arguments): Promise<number | void>;
}

const VERDICT_FLAGS: Readonly<Record<ApproverVerdict, readonly string[]>> = {
  approve: [],
  deny: ["reason"],
  grant: ["calls", "for", "when"],
  revoke: [],
};
const DETAIL_FLAGS = Object.values(VERDICT_FLAGS).flat();

const SUBCOMMANDS: Readonly<Record<string, Subcommand>> = {
  list: { operands: 0, flags: ["json"], run: (store, _operands, args) => list(store, args.has("json")) },
  grants: {
    operands: 0,
    flags: ["json"],
    async run(store, _operands, args): Promise<void> {
      const grants = (await listOpen(store)).grants.map(({ summary }) => summary);
      if (args.has("json")) print(printable(JSON.stringify(grants)));
      else print(grants.flatMap(grantLines).join("\n") || "No grant is in force.");
    },
  },
  show: {
    operands: 1,
    flags: ["arguments"],
    async run(store, [id = ""], args): Promise<void> {
      const listed = findById((await listOpen(store)).requests, id, "request");
      const checked = await checkedArguments(store, listed.request);
      await emit(args.has("arguments") ? checked.argumentsText : `${describeRequest({ ...listed, ...checked })}\n`);
    },
  },
  approve: deciding("approve"),
  deny: deciding("deny"),
  grant: deciding("grant"),
  revoke: deciding("revoke"),
  statement: {
    operands: 2,
    flags: DETAIL_FLAGS,
    async run(store, [id = "", word], args): Promise<void> {
      const verdict = VERDICTS.find((known) => known === word);
      if (!verdict) throw new UsageError("a statement says approve, deny, grant or revoke");
      refuseFlags(args, DETAIL_FLAGS, VERDICT_FLAGS[verdict], verdict);
      for (const { posted, decision, description } of await prepare(store, [id], verdict, args)) {
        printError(`${description}\n`);
        await emit(writeStatement(decision, posted.request));
      }
    },
  },
  submit: {
    operands: 2,
    async run(store, [file = "", signatureFile = ""]): Promise<void> {
      const bytes = readSmallFile(file, MAX_ARGUMENTS_TEXT);
      decodeFile(bytes, file);
      const signature = decodeFile(readSmallFile(signatureFile, MAX_SIGNATURE), signatureFile);
      print(await submitStatement(store, decode(bytes), signature));
    },
  },
};

export async function run(args: Arguments): Promise<number> {
  const [name = "", ...operands] = args.operands;
  const subcommand = SUBCOMMANDS[name];
  const fits = subcommand?.operands === "one or more" ? operands.length > 0 : subcommand?.operands === operands.length;
  if (!subcommand || !fits) throw new UsageError(`wrong number of operands for ${name}`);
  refuseFlags(args, ["json", "arguments", "key", ...DETAIL_FLAGS], subcommand.flags ?? [], name);
  const log = findLog(args);
  const store = await openStore("person", log, findHome(args));
  try {
    if (store instanceof SqliteStore && !existsSync(beside(log, "approvals"))) requireLog(log);
    return await subcommand.run(store, operands, args) ?? 0;
  } finally {
    await store.close();
  }
}

function refuseFlags(args: Arguments, flags: readonly string[], allowed: readonly string[], name: string): void {
  const stray = flags.find((flag) => args.has(flag) && !allowed.includes(flag));
  if (stray) throw new UsageError(`--${stray} does not go with ${name}`);
}

/** A log has no store until its first request. Under a wrong path, "no request is open" would leave calls waiting. */
function requireLog(path: string): void {
  try {
    if (bare(() => statSync(path)).isDirectory()) throw new Error("it is a folder");
  } catch (error) {
    throw new Failure(`Cannot find the requests of the log ${path}: ${causeOf(error)}`, {
      hint: "pass the proxy's log as --log, and run this as the proxy's user",
    });
  }
}

async function list(store: ApprovalStore, json: boolean): Promise<void> {
  const { requests, grants } = await listOpen(store);
  const summaries: OpenRequest[] = [];
  for (const { request, summary } of requests) {
    const args = request.subjectPath === undefined ? undefined : await peekArguments(store, request.nonce);
    summaries.push({ ...summary, subject: subjectOf(request, args) ?? null });
  }
  if (json) return print(printable(JSON.stringify(summaries)));
  print(summaries.flatMap(requestLines).join("\n") || "No request is open.");
  for (const { summary } of grants) print(grantLines(summary).join("\n"));
}

function deciding(verdict: ApproverVerdict): Subcommand {
  return {
    operands: verdict === "grant" ? 1 : "one or more",
    flags: ["key", ...VERDICT_FLAGS[verdict]],
    async run(store, ids, args): Promise<number> {
      // A program must not come by a person's key merely by leaving out the flag.
      if (!args.has("key") && !process.stdin.isTTY) throw new UsageError("--key is required, except on a terminal");
      return await signDecisions(store, await prepare(store, ids, verdict, args), args.text("key"));
    },
  };
}

/** The decision on each request or grant that the ids name. Throws if any of them could not count. */
async function prepare(
  store: ApprovalStore,
  ids: readonly string[],
  verdict: ApproverVerdict,
  args: Arguments,
): Promise<UnsignedDecision[]> {
  const choice = verdict === "grant" ? readGrantFlags(args) : undefined;
  const { requests, grants } = await listOpen(store);
  if (verdict === "revoke") {
    return [...new Set(ids.map((id) => findById(grants, id, "grant")))]
      .map((posted) => ({ posted, decision: { verdict }, description: grantLines(posted.summary).join("\n") }));
  }
  const decisions: UnsignedDecision[] = [];
  for (const posted of new Set(ids.map((id) => findById(requests, id, "request")))) {
    const { request } = posted;
    const checked = await checkedArguments(store, request);
    const decision: ApproverDecision = choice
      ? grantDecision(request, choice)
      : verdict === "deny"
      ? denial(args.text("reason"))
      : { verdict: "approve" };
    const warning = await checkBeforeSigning(request, decision, checked.args);
    if (warning) warn(warning);
    decisions.push({ posted, decision, description: describeRequest({ ...posted, ...checked }, decision) });
  }
  return decisions;
}

function readGrantFlags(args: Arguments): GrantChoice {
  const [calls, forMs, when] = [args.text("calls"), args.duration("for"), args.text("when")?.trim()];
  if (calls === undefined || forMs === undefined) throw new UsageError("a grant needs --calls N and --for DURATION");
  if (!/^[1-9]\d{0,8}$/.test(calls)) throw new UsageError("--calls must be a whole number from 1");
  if (forMs === 0) throw new UsageError("--for must be longer than 0");
  if (when === "") throw new UsageError("--when needs a condition");
  return { calls: Number(calls), forMs, when };
}
