import { suggest } from "../std/suggest.ts";
import { causeOf, quote } from "../std/text.ts";
import { NAME, VERSION } from "../version.ts";
import { Arguments } from "./arguments.ts";
import { Failure, UsageError } from "../std/errors.ts";
import { help, overview, usage } from "./help.ts";
import { COMMAND_GROUPS, COMMANDS } from "./table.ts";
import { print, printError, warn } from "./terminal.ts";

/** Runs one command line, and gives its exit status. */
export async function runCli([name, ...rest]: readonly string[]): Promise<number> {
  if (name === "help" && rest[0] !== undefined) return await runCli([rest[0], "--help"]);
  if (name === "--version" || name === "--help" || name === "-h" || name === "help") {
    print(name === "--version" ? `${NAME} ${VERSION}` : overview(COMMAND_GROUPS));
    return 0;
  }
  const command = COMMANDS.find((entry) => entry.name === name);
  if (command === undefined) {
    if (name === undefined) printError(`${overview(COMMAND_GROUPS)}\n`);
    else warn(`unknown command ${quote(name)}${suggest(name, COMMANDS.map((entry) => entry.name))}`);
    return 2;
  }
  try {
    const args = new Arguments(command, rest);
    if (!args.has("help")) return await (await command.load()).run(args);
    print(help(command));
    return 0;
  } catch (error) {
    warn(causeOf(error));
    if (error instanceof UsageError) printError(`${usage(command)}\n`);
    if (error instanceof Failure && error.hint) warn(`hint: ${error.hint}`);
    return error instanceof Failure ? error.status : 1;
  }
}
