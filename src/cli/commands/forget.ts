import { forgetCalls, forgetSubject } from "../../app/forget.ts";
import { Failure, UsageError } from "../../std/errors.ts";
import { count } from "../../std/text.ts";
import type { Arguments } from "../arguments.ts";
import { findHome, findLog } from "../home_flags.ts";
import { print, warn } from "../terminal.ts";

export async function run(args: Arguments): Promise<number> {
  const subject = args.text("subject"), ids = args.operands;
  if ((subject === undefined) === (ids.length === 0)) throw new UsageError("expected either a call's id or --subject");
  if (!ids.every((id) => /^\w[\w.-]{0,199}$/.test(id))) {
    throw new UsageError("expected a call's id, or a unique prefix of it; a person goes after --subject");
  }
  const settings = { home: findHome(args), logPath: findLog(args), warn };
  const { calls, erased, unverified, missing } = subject === undefined
    ? await forgetCalls(settings, ids)
    : await forgetSubject(settings, subject);
  for (const segment of missing) warn(`INCOMPLETE: the segment ${segment} is missing; bring it back, and forget again`);
  if (unverified > 0) warn(`INCOMPLETE: ${count(unverified, "row")} did not verify, and their content was left`);
  if (calls === 0) {
    throw new Failure(`Cannot forget: no call in ${settings.logPath} has that subject`, {
      hint: 'a subject is what the mapping\'s subject_param names; to find calls by their content, use "log --grep"',
    });
  }
  if (erased > 0) print(`Erased the content of ${count(erased, "call")}, and recorded that in the log.`);
  if (calls > erased && unverified === 0) {
    print(`No content is left of ${count(calls - erased, erased ? "other call" : "call")}.`);
  }
  return missing.length > 0 || unverified > 0 ? 1 : 0;
}
