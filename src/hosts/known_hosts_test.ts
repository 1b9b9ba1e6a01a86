import assert from "node:assert/strict";
import { posix, win32 } from "node:path";
import { HOSTS } from "./known_hosts.ts";

function filesOn(system, userFolder, variables = {}, folders = {}) {
  const { resolve } = system === "windows" ? win32 : posix;
  const machine = { system, userFolder, resolve, variable: (name) => variables[name], list: (at) => folders[at] ?? [] };
  return Object.fromEntries(HOSTS.map((host) => [host.id, host.files(machine)]));
}

function assertHas(files, expected) {
  for (const [host, paths] of Object.entries(expected)) {
    for (const path of paths) assert.ok(files[host].includes(path), `${path} is not among ${files[host]}`);
  }
}

Deno.test("the hosts' files on Windows", () => {
  const folders = { "C:\\U\\AppData\\Local\\Packages": ["Claude_a1", "Other"], "R:\\Code\\User\\profiles": ["p"] };
  assertHas(filesOn("windows", "C:\\U", { APPDATA: "R:\\" }, folders), {
    "claude-code": ["C:\\U\\.claude.json"],
    "claude-desktop": [
      "C:\\U\\AppData\\Local\\Packages\\Claude_a1\\LocalCache\\Roaming\\Claude\\claude_desktop_config.json",
      "R:\\Claude\\claude_desktop_config.json",
    ],
    cursor: ["C:\\U\\.cursor\\mcp.json"],
    cline: ["C:\\U\\.cline\\data\\settings\\cline_mcp_settings.json"],
    vscode: ["R:\\Code\\User\\mcp.json", "R:\\Code\\User\\profiles\\p\\mcp.json"],
    windsurf: ["C:\\U\\.codeium\\windsurf\\mcp_config.json", "R:\\devin\\mcp_config.json"],
    codex: ["C:\\U\\.codex\\config.toml"],
    gemini: ["C:\\U\\.gemini\\settings.json"],
  });
});

Deno.test("the hosts' files on macOS", () => {
  assertHas(filesOn("darwin", "/U"), {
    "claude-desktop": ["/U/Library/Application Support/Claude/claude_desktop_config.json"],
    vscode: ["/U/Library/Application Support/Code - Insiders/User/mcp.json"],
    windsurf: ["/U/.config/devin/mcp_config.json"],
  });
});

Deno.test("variables move the hosts' files", () => {
  const variables = { XDG_CONFIG_HOME: "/x", CLAUDE_CONFIG_DIR: "/c", CLINE_DIR: "/l", GEMINI_CLI_HOME: "/g" };
  assertHas(filesOn("linux", "/u", variables), {
    "claude-code": ["/c/.claude.json"],
    "claude-desktop": ["/x/Claude/claude_desktop_config.json"],
    cline: ["/l/data/settings/cline_mcp_settings.json"],
    gemini: ["/g/.gemini/settings.json"],
  });
  variables.CLINE_DATA_DIR = "/d";
  assert.equal(filesOn("linux", "/u", variables).cline[0], "/d/settings/cline_mcp_settings.json");
  assert.equal(filesOn("linux", "/u", { ...variables, CLINE_MCP_SETTINGS_PATH: "/s.json" }).cline[0], "/s.json");
});
