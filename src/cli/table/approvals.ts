import { type Command, HOME_FLAG, JSON_FLAG, LOG_FLAG } from "../command.ts";

export const approvals: Command = {
  name: "approvals",
  summary: "List the calls that await approval, and sign decisions on them",
  usage: [
    "list [--json]",
    "show ID [--arguments]",
    "approve ID --key FILE",
    "deny ID --key FILE",
    "statement ID approve|deny",
    "submit FILE SIGNATURE",
  ],
  flags: {
    key: { value: "FILE", help: "Your SSH private key, or the .pub file of a key in your agent" },
    arguments: { help: "Print only the arguments, as the text whose SHA-256 the statement holds" },
    json: JSON_FLAG,
    log: LOG_FLAG,
    home: HOME_FLAG,
  },
  subcommands: ["list", "show", "approve", "deny", "statement", "submit"],
  operands: 3,
  notes: ["To sign a statement on another machine: ssh-keygen -Y sign -n warlog-approval -f KEY FILE"],
  load: () => import("../commands/approvals.ts"),
};
