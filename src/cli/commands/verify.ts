import { causeOf, count, printable, quote } from "../../bytes/text.ts";
import { ChainVerifier, type Verdict, verifyChain } from "../../log/verifier.ts";
import { openReading } from "../../os/files.ts";
import { nodeHashing } from "../../os/hashing.ts";
import type { Arguments } from "../arguments.ts";
import { Failure, UsageError } from "../errors.ts";
import { findLog } from "../home.ts";
import { withProgress } from "../progress.ts";
import { SecretSource } from "../secrets.ts";
import { print } from "../terminal.ts";

type Report = Verdict | {
  readonly ok: false;
  readonly code: "unreadable";
  readonly cause: string;
  readonly line: null;
};

export async function run(args: Arguments): Promise<number> {
  const paths = args.operands.length > 0 ? [...args.list("log"), ...args.operands] : [findLog(args)];
  const head = args.text("head")?.toLowerCase();
  if (head !== undefined && !/^[0-9a-f]{64}$/.test(head)) throw new UsageError("--head must be 64 hex digits");
  if (head !== undefined && paths.length > 1) throw new UsageError("--head belongs to one log");
  const secrets = SecretSource.forReading(args)?.spellings();
  if (!secrets) {
    throw new Failure("Cannot verify: there is no secret", { hint: "pass --secret-file, or set WARLOG_HMAC_SECRET" });
  }
  let status = 0;
  for (const path of paths) {
    const report = await verifyFile(path, secrets, head);
    const lines = args.has("json") ? [JSON.stringify({ log: path, ...report })] : describe(path, report);
    for (const line of lines) print(printable(line));
    if (!report.ok) status = 1;
  }
  return status;
}

async function verifyFile(path: string, secrets: readonly Uint8Array[], head: string | undefined): Promise<Report> {
  try {
    const file = openReading(path);
    return await verifyChain(withProgress(file, file.size), new ChainVerifier(secrets, nodeHashing), head);
  } catch (error) {
    return { ok: false, code: "unreadable", cause: causeOf(error), line: null };
  }
}

function describe(path: string, report: Report): string[] {
  if (!report.ok) {
    if (report.code === "unreadable") return [`FAILED ${report.cause}`];
    const failed = `FAILED ${path}${report.line === null ? "" : `, line ${report.line}`}: ${report.cause}`;
    return report.rows === 0 ? [failed] : [failed, `  ${count(report.rows, "row")} verified before that.`];
  }
  const { rows, head, tenantId, extensions, headRow, tornLine } = report;
  return [
    `OK ${path}: ${count(rows, "row")} verified`,
    `  head    ${head}`,
    `  tenant  ${quote(tenantId)}`,
    `  format  ${extensions ? "Warlog 1.0 with extensions, which Warlog's own verifiers reject" : "plain Warlog 1.0"}`,
    ...(tornLine === null ? [] : [`  Line ${tornLine} is unfinished, as after a crash, and was ignored.`]),
    headRow === null
      ? "  The loss of final rows cannot be ruled out: keep this head elsewhere, and pass it as --head next time."
      : `  The given head is row ${headRow}, with ${count(rows - headRow, "row")} after it. Nothing up to it was lost.`,
  ];
}
