import { CALL_ID_NOTE, type Command, HOME_FLAG, LOG_FLAG } from "../command.ts";

const forget: Command = {
  name: "forget",
  summary: "Erase the sealed arguments and results of a call or a subject, and record that",
  usage: ["ID... [FLAGS]", "--subject SUBJECT [FLAGS]"],
  flags: {
    subject: { value: "SUBJECT", help: "Every call that log --subject lists: a name, or its pseudonym" },
    log: LOG_FLAG,
    home: HOME_FLAG,
  },
  operands: Infinity,
  notes: [CALL_ID_NOTE, "The calls' rows stay, and the log still verifies. Erased content cannot be brought back."],
  load: () => import("../commands/forget.ts"),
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

const compress: Command = {
  name: "compress",
  summary: "Gzip the log's closed segments now",
  usage: ["[FLAGS]"],
  flags: { log: LOG_FLAG, home: HOME_FLAG },
  load: () => import("../commands/compress.ts"),
};

export const KEEPING_COMMANDS: readonly Command[] = [forget, rotate, compress];
