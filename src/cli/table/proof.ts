import { type Command, type Flag, HOME_FLAG, JSON_FLAG, LOG_FLAG, SECRET_FILE_FLAG } from "../command.ts";

const verify: Command = {
  name: "verify",
  summary: "Check that a log is whole and unchanged",
  usage: ["[LOG...] [FLAGS]"],
  flags: {
    "secret-file": SECRET_FILE_FLAG,
    head: { value: "SIGNATURE", help: "A head noted earlier, which the log must still hold" },
    json: { ...JSON_FLAG, help: "Print one JSON object for each log" },
    log: LOG_FLAG,
    home: HOME_FLAG,
  },
  operands: Infinity,
  load: () => import("../commands/verify.ts"),
};

const rotate: Command = {
  name: "rotate",
  summary: "Close the log's live file as a segment, and print the segment's path",
  usage: ["[FLAGS]"],
  flags: {
    "min-size": { value: "SIZE", help: "Do nothing while the live file is smaller than this" },
    log: LOG_FLAG,
    home: HOME_FLAG,
  },
  load: () => import("../commands/rotate.ts"),
};

export const PROOF_COMMANDS: readonly Command[] = [verify, rotate];

/** What these add to every command that writes a log. */
export const PROOF_FLAGS: Readonly<Record<string, Flag>> = {
  "rotate-at": { value: "SIZE", help: "Start a new segment of the log when the live file has reached this size" },
};
