import { resolve } from "node:path";
import process from "node:process";
import { shellWord } from "../std/shell.ts";
import { NAME } from "../version.ts";

/** The command that a person runs to approve a request on this log. */
export function approveCommand(logPath: string, requestId: string): string {
  const log = shellWord(resolve(logPath), process.platform === "win32" ? "powershell" : "posix");
  return `${NAME} approvals approve ${requestId} --key FILE --log ${log}`;
}
