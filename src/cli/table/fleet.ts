import { type Command, type Flag, HOME_FLAG, JSON_FLAG, LOG_FLAG } from "../command.ts";

/** A switch, since the store's address holds a password. */
export const STORE_FLAG: Flag = {
  help: "Read the logs shipped to WARLOG_STORE_URL; each LOG then names a host, or one of its logs",
};

const WHERE = "The store is the PostgreSQL database at WARLOG_STORE_URL, or its _FILE or _COMMAND.";

const ship: Command = {
  name: "ship",
  summary: "Copy a log and its checkpoints to the fleet's store, where the host cannot change them",
  usage: ["[LOG...] [FLAGS]"],
  flags: {
    follow: { help: "Go on to ship new lines as they are written, and wait out a store that is down" },
    name: { value: "NAME", help: "The log's name in the store (default: its absolute path)" },
    "skip-missing": { help: "Record a gap for a segment that was archived before it was shipped" },
    log: LOG_FLAG,
    home: HOME_FLAG,
  },
  operands: Infinity,
  notes: [WHERE, "If a log no longer matches what was stored, it raises an alarm and exits with 1."],
  load: () => import("../commands/ship.ts"),
};

const store: Command = {
  name: "store",
  summary: "Set up the fleet's store, or list the logs and alarms in it",
  usage: ["migrate", "status [--json]"],
  subcommands: ["migrate", "status"],
  operands: 1,
  flags: { json: JSON_FLAG },
  notes: [WHERE, "migrate makes or updates the schema, as the database's owner. status exits with 1 at an alarm."],
  load: () => import("../commands/store.ts"),
};

export const FLEET_COMMANDS: readonly Command[] = [ship, store];
