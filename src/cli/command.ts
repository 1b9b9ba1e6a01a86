import type { Arguments } from "./arguments.ts";

export interface Flag {
  /** What the value is called in the help, such as `FILE`, `DIR` or `NAME`. A flag without one is a switch. */
  readonly value?: string;
  readonly choices?: readonly string[];
  readonly multiple?: boolean;
  readonly help: string;
}

/** One entry of the table from which parsing, help and shell completions all come. */
export interface Command {
  readonly name: string;
  readonly summary: string;
  /** The forms of the command, each without the program's and the command's name. */
  readonly usage: readonly string[];
  readonly flags: Readonly<Record<string, Flag>>;
  /** The words that may follow the command's name. One of them is then required. */
  readonly subcommands?: readonly string[];
  /** How many operands it takes at most, a subcommand included. None by default. */
  readonly operands?: number;
  /** Whether a server's command line may follow `--`. */
  readonly takesServer?: boolean;
  /** Paragraphs for the end of the help. */
  readonly notes?: readonly string[];
  /** A command's code is loaded only when it runs. `run` gives the exit status. */
  load(): Promise<{ run(args: Arguments): Promise<number> }>;
}

export const HOME_FLAG: Flag = { value: "DIR", help: "The home to use (else WARLOG_HOME, else ~/.warlog)" };
export const LOG_FLAG: Flag = { value: "FILE", help: "The log (else WARLOG_AUDIT_LOG, else the home's)" };
export const JSON_FLAG: Flag = { help: "Print JSON" };
export const SECRET_FILE_FLAG: Flag = {
  value: "FILE",
  help: "The HMAC secret (else WARLOG_HMAC_SECRET, else the home's)",
};
export const CALL_ID_NOTE =
  "ID is a call's id as log prints it, the auditId of one of its rows, or any unique prefix of either.";
