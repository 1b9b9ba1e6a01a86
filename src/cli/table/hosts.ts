import { type Command, type Flag, HOME_FLAG, JSON_FLAG } from "../command.ts";

const FALLBACK: Flag = {
  value: "MODE",
  choices: ["direct"],
  help: "If the proxy cannot start, run a stdio server unaudited, with a warning",
};

const COMMON: Readonly<Record<string, Flag>> = {
  host: { value: "HOST", multiple: true, help: "Only this host" },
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
    builtin: { help: "Also the built-in tools of Claude Code, Codex and Gemini CLI, through their hooks" },
    managed: { help: "With --builtin: write the administrator's files, for all users, which no project overrides" },
    remote: { help: "Ask remote servers whether they need a sign-in, and offer one on a terminal" },
    project: { help: "Also the servers in this folder's own files, which may be checked in" },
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
  flags: {
    ...SERVERS,
    builtin: { help: "Only remove the hooks for built-in tools" },
    managed: { help: "Also the administrator's hooks, even if another home installed them" },
    project: { help: "Also this folder's own files, even if another machine wrapped them" },
    "dry-run": DRY_RUN,
    ...COMMON,
  },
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
    check: { help: "Exit 1 if a server is not audited, installed hooks do not run, or a file cannot be read" },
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
