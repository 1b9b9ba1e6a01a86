import { type Command, type Flag, HOME_FLAG, JSON_FLAG } from "../command.ts";

const FALLBACK: Flag = {
  value: "MODE",
  choices: ["direct"],
  help: "If the proxy cannot start, run a stdio server unaudited, with a warning",
};

const COMMON: Readonly<Record<string, Flag>> = {
  host: { value: "NAME", multiple: true, help: "Only this host" },
  home: HOME_FLAG,
  json: JSON_FLAG,
};

const SERVERS: Readonly<Record<string, Flag>> = {
  only: { value: "SERVER", multiple: true, help: "Only this server" },
  except: { value: "SERVER", multiple: true, help: "Not this server" },
};

const DRY_RUN: Flag = { help: "Show the changes, with secrets masked, and make none" };

/**
 * The hosts are listed here so that `wrap` need not load the table of hosts. A test checks that the two lists agree.
 */
const HOST_NOTE = "The hosts are claude-code, claude-desktop, cursor, cline, vscode, windsurf, codex, gemini,\n" +
  "copilot and opencode.";

const on: Command = {
  name: "on",
  summary: "Audit every MCP server that this user's hosts are set up to run",
  usage: ["[FLAGS]"],
  flags: {
    ...SERVERS,
    plugins: { help: "Also Claude Code's plugin servers, whose tools then get new names" },
    auto: { help: "Have Claude Code run sync at the start of each session" },
    fallback: FALLBACK,
    "dry-run": DRY_RUN,
    ...COMMON,
  },
  notes: [HOST_NOTE],
  load: () => import("../commands/on.ts"),
};

const off: Command = {
  name: "off",
  summary: "Undo on: give the hosts their own entries back",
  usage: ["[FLAGS]"],
  flags: { ...SERVERS, "dry-run": DRY_RUN, ...COMMON },
  notes: [HOST_NOTE],
  load: () => import("../commands/off.ts"),
};

const sync: Command = {
  name: "sync",
  summary: "After on: wrap servers that are new, and drop copies that are stale",
  usage: ["[FLAGS]"],
  flags: { "dry-run": DRY_RUN, ...COMMON },
  notes: [HOST_NOTE],
  load: () => import("../commands/sync.ts"),
};

const status: Command = {
  name: "status",
  summary: "List each host's servers, and whether they are audited",
  usage: ["[FLAGS]"],
  flags: {
    check: { help: "Exit 1 if a server that a host would run is not audited, or a file cannot be read" },
    ...SERVERS,
    ...COMMON,
  },
  notes: [HOST_NOTE],
  load: () => import("../commands/status.ts"),
};

export const HOST_COMMANDS: readonly Command[] = [on, off, sync, status];

/** The flags of `wrap` that `on` writes into hosts' entries. */
export const HOST_FLAGS: Readonly<Record<string, Flag>> = {
  fallback: FALLBACK,
  "copy-of": {
    value: "ORIGIN",
    help: "Marks a copy that on made of a project's or plugin's server; in a git worktree it runs the worktree's",
  },
};
