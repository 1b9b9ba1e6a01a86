import { type Command, HOME_FLAG } from "../command.ts";
import { REMOTE_FLAGS } from "./remote.ts";

export const check: Command = {
  name: "check",
  summary: "Validate a mapping, and compare it with a server's tools",
  usage: ["[--mapping FILE] [--url URL | -- COMMAND...]", "[--mapping FILE] --call TOOL [JSON]"],
  flags: {
    mapping: { value: "FILE", help: "The mapping file (else the home's)" },
    home: HOME_FLAG,
    name: { value: "SERVER", help: "Check the home's mapping for this server" },
    call: { value: "TOOL", help: "Print the ruling on a call of this tool, whose arguments follow as JSON" },
    ...REMOTE_FLAGS,
  },
  operands: 1,
  takesServer: true,
  load: () => import("../commands/check.ts"),
};

export const draft: Command = {
  name: "draft",
  summary: "Print a mapping skeleton from a server's tools",
  usage: ["-- COMMAND...", "--url URL"],
  flags: REMOTE_FLAGS,
  takesServer: true,
  load: () => import("../commands/draft.ts"),
};
