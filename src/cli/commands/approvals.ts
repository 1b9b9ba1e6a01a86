import { existsSync, statSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline/promises";
import { MAX_SIGNATURE, NAMESPACE } from "../../approval/ssh_signature.ts";
import { MAX_ARGUMENTS_TEXT, type Verdict, VERDICTS, writeStatement } from "../../approval/statement.ts";
import type { ApprovalStore } from "../../approval/store.ts";
import { causeOf, decode, decodeFile, printable, quote } from "../../std/text.ts";
import { SqliteStore } from "../../approval/node/sqlite_store.ts";
import { bare } from "../../os/errors.ts";
import { readSmallFile } from "../../os/files.ts";
import { sshSign } from "../../approval/node/ssh_keygen.ts";
import { describe, findRequest, handIn, submit } from "../../approval/submit_vote.ts";
import type { Arguments } from "../arguments.ts";
import { Failure, UsageError } from "../../std/errors.ts";
import { listRequests } from "../../approval/list_requests.ts";
import { emit, print, printError } from "../terminal.ts";
import { findLog } from "../home_flags.ts";
import { openStore } from "../../app/stores.ts";
import { beside } from "../../log/node/side_path.ts";

interface Action {
  readonly operands: number;
  readonly flags?: readonly string[];
  run(store: ApprovalStore, operands: readonly string[], args: Arguments): Promise<unknown>;
}

const ACTIONS: Readonly<Record<string, Action>> = {
  list: { operands: 0, flags: ["json"], run: (store, _operands, args) => list(store, args.has("json")) },
  show: {
    operands: 1,
    flags: ["arguments"],
    async run(store, [id = ""], args): Promise<void> {
      const request = await findRequest(store, id);
      await emit(args.has("arguments") ? request.sheet : `${await describe(request)}\n`);
    },
  },
  approve: { operands: 1, flags: ["key"], run: (store, [id = ""], args) => decide(store, id, "approve", args) },
  deny: { operands: 1, flags: ["key"], run: (store, [id = ""], args) => decide(store, id, "deny", args) },
  statement: {
    operands: 2,
    async run(store, [id = "", word]): Promise<void> {
      const verdict = VERDICTS.find((known) => known === word);
      if (!verdict) throw new UsageError("a statement says approve or deny");
      const request = await findRequest(store, id);
      printError(`${await describe(request)}\n`);
      await emit(writeStatement(verdict, request.notice));
    },
  },
  submit: {
    operands: 2,
    async run(store, [file = "", signatureFile = ""]): Promise<void> {
      const bytes = readSmallFile(file, MAX_ARGUMENTS_TEXT);
      decodeFile(bytes, file);
      const signature = decodeFile(readSmallFile(signatureFile, MAX_SIGNATURE), signatureFile);
      print(await submit(store, decode(bytes), signature));
    },
  },
};

export async function run(args: Arguments): Promise<number> {
  const [name = "", ...operands] = args.operands;
  const action = ACTIONS[name];
  if (action?.operands !== operands.length) throw new UsageError(`wrong number of operands for ${name}`);
  const stray = ["json", "arguments", "key"].find((flag) => args.has(flag) && !action.flags?.includes(flag));
  if (stray) throw new UsageError(`--${stray} does not go with ${name}`);
  const log = findLog(args);
  const store = await openStore(log);
  try {
    if (store instanceof SqliteStore && !existsSync(beside(log, "approvals"))) requireLog(log);
    await action.run(store, operands, args);
    return 0;
  } finally {
    await store.close();
  }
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
  const requests = await listRequests(store);
  if (json) return print(printable(JSON.stringify(requests)));
  if (requests.length === 0) print("No request is open.");
  for (const { requestId, nonce, origin, server, tool, state, approvedBy, quorum, level, expiresAt } of requests) {
    const where = origin === null ? "" : `  from ${quote(origin)}, nonce ${nonce}`;
    print(`${requestId}  ${quote(tool)} on ${quote(server)}${where}`);
    print(`  ${state}, ${approvedBy.length} of ${quorum} at level ${level}, until ${expiresAt}`);
  }
}

async function decide(store: ApprovalStore, id: string, verdict: Verdict, args: Arguments): Promise<void> {
  const key = args.text("key");
  if (key === undefined) throw new UsageError("--key is required");
  const request = await findRequest(store, id);
  const shown = `${await describe(request)}\n`;
  // Whoever is asked must see the call, wherever stdout goes.
  if (process.stdin.isTTY) await confirm(shown, verdict);
  else await emit(shown);
  const signature = sign(writeStatement(verdict, request.notice), key);
  print(await handIn(store, request, { verdict, signature }));
}

/** Ctrl-C at the passphrase ends ssh-keygen alone, so that its scratch folder is still removed. */
function sign(statement: string, key: string): string {
  const ignore = (): void => undefined;
  process.on("SIGINT", ignore);
  try {
    return sshSign(statement, key, NAMESPACE);
  } finally {
    process.off("SIGINT", ignore);
  }
}

async function confirm(shown: string, verdict: Verdict): Promise<void> {
  printError(`${shown}\nType ${verdict} to sign this decision: `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (value?.trim() !== verdict) throw new Failure("Nothing was signed");
}
