import { type Command, type Flag, HOME_FLAG, JSON_FLAG, LOG_FLAG } from "../command.ts";

/** A switch, since the store's address holds a password. */
export const STORE_FLAG: Flag = {
  help: "Read the logs shipped to the fleet's store; a LOG then names a machine, or one of its logs",
};

/** What `store status` and `serve --store` expect of a machine. `readExpectations` reads them. */
export const EXPECTATION_FLAGS: Readonly<Record<string, Flag>> = {
  "silent-after": { value: "DURATION", help: "Flag a machine that was not heard from for this long (default 15m)" },
  "expect-policy": { value: "FILE", multiple: true, help: "Flag a machine that does not run this policy.yml" },
  "expect-version": { value: "VERSION", help: "Flag a machine that runs another version (else this program's)" },
  "expect-builtin": { help: "Flag a machine whose built-in tools were never put under audit" },
};

const WHERE = "The store is a PostgreSQL database. Its URL comes from store_url_file in the administrator's " +
  "policy.yml, else from WARLOG_STORE_URL or its _FILE or _COMMAND, else from store_url_file in the home's policy.yml.";

const ship: Command = {
  name: "ship",
  summary: "Copy a log, its checkpoints and its sealed content to the fleet's store",
  usage: ["[LOG...] [FLAGS]"],
  flags: {
    follow: { help: "Go on to ship new lines, tell the store that this machine is alive, and wait out an outage" },
    name: { value: "NAME", help: "The log's name in the store (else its absolute path)" },
    "skip-missing": { help: "Record a gap for a segment that was archived before it was shipped" },
    key: { value: "VERIFIER_KEY", help: "The machine's verifier key to register, or a file of it (else the home's)" },
    log: LOG_FLAG,
    home: HOME_FLAG,
  },
  operands: Infinity,
  notes: [WHERE, "If a log no longer matches what was stored, it raises an alarm and exits with 1."],
  load: () => import("../commands/ship.ts"),
};

const store: Command = {
  name: "store",
  summary: "Set up the fleet's store, enroll machines, and see which of them need attention",
  usage: [
    "migrate",
    "enroll NAME [--renew] [--address HOST[:PORT]] [--sslrootcert PATH]",
    "status [--check] [--machines] [--json] [FLAGS]",
    "accept NAME",
    "retire NAME",
  ],
  subcommands: ["migrate", "enroll", "status", "accept", "retire"],
  operands: 2,
  flags: {
    check: { help: "Exit 1 if any machine is flagged" },
    machines: { help: "List only the machines, and not their logs" },
    ...EXPECTATION_FLAGS,
    json: JSON_FLAG,
    renew: { help: "Give an enrolled or retired machine a new password" },
    address: { value: "HOST[:PORT]", help: "Where the machine reaches the store (else as in the owner's URL)" },
    sslrootcert: {
      value: "PATH",
      help: "Where the machine keeps the store's certificate (else as in the owner's URL)",
    },
    home: HOME_FLAG,
  },
  notes: [
    WHERE,
    "migrate makes or updates the schema. enroll makes a machine's role, and prints its URL once. accept trusts a " +
    "machine's changed key and clears its alarms. retire ends its access. These four need the database's owner.",
    "status exits with 1 at an alarm or a changed key.",
  ],
  load: () => import("../commands/store.ts"),
};

export const FLEET_COMMANDS: readonly Command[] = [ship, store];
