import { type Json, member, textMember, valueAt } from "../std/json.ts";
import { NAME } from "../version.ts";
import { CLAUDE_CODE } from "./claude/code.ts";
import type { Host, RemoteForm, Server } from "./host.ts";
import { COMMENTED_JSON, JSONC, STRICT_JSON } from "./syntax/json.ts";
import { type Machine, type Reader, settingsFolder, UNREADABLE, xdgFolder } from "./machine.ts";
import { remoteKeys } from "./remote_entry.ts";
import { blocksName, listObstacle } from "./server_lists.ts";
import { TOML } from "./syntax/toml.ts";
import { membersOf, stringsOf } from "./values.ts";

function managedIn(reader: Reader, host: Host, files: readonly string[]): Server[] {
  return files.flatMap((file) =>
    membersOf(member(reader.value(file, host.syntax), host.key))
      .map(([name, entry]) => ({ name, file, scope: "managed", entry }))
  );
}

function editorFolders(machine: Machine, editors: readonly string[]): string[] {
  return editors.map((editor) => machine.resolve(settingsFolder(machine), editor, "User"));
}

const CLAUDE_DESKTOP: Host = {
  id: "claude-desktop",
  label: "Claude Desktop",
  restart: "quit it and open it again",
  syntax: STRICT_JSON,
  key: "mcpServers",
  files(machine): string[] {
    const local = machine.variable("LOCALAPPDATA") ?? machine.resolve(machine.userFolder, "AppData", "Local");
    const packages = machine.system === "windows" ? machine.list(machine.resolve(local, "Packages")) : [];
    const packaged = packages.filter((name) => name.startsWith("Claude_"))
      .map((name) => machine.resolve(local, "Packages", name, "LocalCache", "Roaming"));
    return [...packaged, settingsFolder(machine)]
      .map((folder) => machine.resolve(folder, "Claude", "claude_desktop_config.json"));
  },
  unreachable: ["claude.ai connectors", "desktop extensions"],
};

const CURSOR: Host = {
  id: "cursor",
  label: "Cursor",
  restart: "restart it",
  syntax: JSONC,
  key: "mcpServers",
  files: (machine) => [machine.resolve(machine.userFolder, ".cursor", "mcp.json")],
  projectFiles: [".cursor/mcp.json"],
  remote: {
    urlKeys: ["url"],
    headersKey: "headers",
    typeKeys: ["type"],
    types: { http: "http", sse: "sse", "streamable-http": "http", streamableHttp: "http" },
    untyped: "auto",
    signInKeys: ["auth"],
  },
  placeholder: /\$\{/,
};

const CLINE: Host = {
  id: "cline",
  label: "Cline",
  restart: "restart its CLI; the extension reloads by itself",
  syntax: STRICT_JSON,
  key: "mcpServers",
  files(machine): string[] {
    const name = "cline_mcp_settings.json";
    const base = machine.variable("CLINE_DIR") ?? machine.resolve(machine.userFolder, ".cline");
    const data = machine.variable("CLINE_DATA_DIR") ?? machine.resolve(base, "data");
    return [
      machine.resolve(machine.variable("CLINE_MCP_SETTINGS_PATH") ?? machine.resolve(data, "settings", name)),
      ...editorFolders(machine, ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"])
        .map((folder) => machine.resolve(folder, "globalStorage", "saoudrizwan.claude-dev", "settings", name)),
      machine.resolve(machine.userFolder, "Documents", "Cline", "MCP", name),
    ];
  },
  nested: "transport",
  remote: {
    urlKeys: ["url"],
    headersKey: "headers",
    typeKeys: ["type", "transportType"],
    types: { streamableHttp: "http", sse: "sse", http: "http" },
    untyped: "sse",
    signInKeys: ["oauth"],
  },
  placeholder: /\$\{/,
  lock: "owned",
  rules: () => ({
    obstacle: ({ entry }) => member(entry, "remoteConfigured") ? { reason: "an organisation manages it" } : undefined,
    disabled: ({ entry }) => member(entry, "disabled") === true,
  }),
};

const VS_CODE: Host = {
  id: "vscode",
  label: "VS Code",
  restart: "restart its servers, and trust them again if it asks",
  syntax: JSONC,
  key: "servers",
  files: (machine) =>
    editorFolders(machine, ["Code", "Code - Insiders"]).flatMap((user) => [
      machine.resolve(user, "mcp.json"),
      ...machine.list(machine.resolve(user, "profiles")).map((id) => machine.resolve(user, "profiles", id, "mcp.json")),
    ]),
  projectFiles: [".vscode/mcp.json"],
  remote: {
    urlKeys: ["url"],
    headersKey: "headers",
    typeKeys: ["type"],
    // VS Code falls back from HTTP to SSE.
    types: { http: "auto", sse: "sse" },
    untyped: "auto",
    signInKeys: ["oauth"],
  },
  placeholder: /\$\{/,
  rules(reader, servers) {
    const file = reader.machine.resolve(servers, "..", "settings.json");
    const value = reader.value(file, JSONC);
    const [allowed, denied] = [member(value, "chat.mcp.allowedServers"), member(value, "chat.mcp.deniedServers")];
    return {
      obstacle(_server, entry) {
        if (value === UNREADABLE) return { reason: `${file} cannot be read, and may restrict it` };
        if (member(entry, "sandboxEnabled") === true) {
          return { reason: "its sandbox would keep the proxy from its log" };
        }
        return listObstacle([{ file, allowed, denied }], entry);
      },
      disabled: ({ name }) => blocksName([{ file, allowed, denied }], name),
    };
  },
  unreachable: ["servers that extensions provide", "its own use of a workspace's .mcp.json"],
};

const WINDSURF: Host = {
  id: "windsurf",
  label: "Windsurf",
  restart: "restart it",
  syntax: JSONC,
  key: "mcpServers",
  files: (machine) => [
    machine.resolve(machine.userFolder, ".codeium", "windsurf", "mcp_config.json"),
    machine.resolve(machine.userFolder, ".codeium", "mcp_config.json"),
    ...["mcp_config.json", "config.json"].map((name) =>
      machine.resolve(machine.system === "windows" ? settingsFolder(machine) : xdgFolder(machine), "devin", name)
    ),
  ],
  projectFiles: [".devin/mcp_config.json", ".devin/mcp_config.local.json"],
  remote: {
    urlKeys: ["url", "serverUrl"],
    headersKey: "headers",
    typeKeys: ["transport", "type"],
    types: { http: "http", sse: "sse" },
    untyped: "auto",
    signInKeys: ["oauthClientId", "oauthClientSecret", "oauthResource"],
  },
  placeholder: /\$\{/,
  rules: (_reader, file) => ({
    obstacle: (_server, entry) =>
      /[\\/]devin[\\/][^\\/]*$/.test(file) && JSON.stringify(member(entry, "headers") ?? "").includes("${")
        ? { reason: "it is not known whether the host fills in its headers' placeholders in env" }
        : undefined,
    disabled: ({ entry }) => member(entry, "disabled") === true,
  }),
};

function codexSystemFile(machine: Machine, name: string): string {
  const windows = `${machine.variable("ProgramData") ?? "C:\\ProgramData"}\\OpenAI\\Codex`;
  return machine.resolve(machine.systemPath(machine.system === "windows" ? windows : "/etc/codex"), name);
}

function codexSystemLayers(machine: Machine): string[] {
  return ["config.toml", "managed_config.toml"].map((name) => codexSystemFile(machine, name));
}

const CODEX_REMOTE: RemoteForm = {
  urlKeys: ["url"],
  headersKey: "http_headers",
  typeKeys: [],
  types: {},
  untyped: "http",
  signInKeys: ["oauth", "oauth_resource", "scopes", "auth", "http_headers_helper", "bearer_token"],
  namedVariables: true,
};

/**
 * Codex merges its config files key by key. Any of these keys in another file would break a wrapped entry, or make
 * Codex reject its whole config.
 */
const CODEX_LAUNCH_KEYS = ["command", "args", ...remoteKeys(CODEX_REMOTE), ...CODEX_REMOTE.signInKeys];

const CODEX: Host = {
  id: "codex",
  label: "Codex",
  restart: "start a new session",
  syntax: TOML,
  key: "mcp_servers",
  files: (machine) => [
    machine.resolve(machine.variable("CODEX_HOME") ?? machine.resolve(machine.userFolder, ".codex"), "config.toml"),
  ],
  projectFiles: [".codex/config.toml"],
  managed: (reader) => managedIn(reader, CODEX, codexSystemLayers(reader.machine)),
  projects: (config) => membersOf(member(config, "projects")).map(([project]) => project),
  remote: CODEX_REMOTE,
  rules(reader, own, config) {
    const { machine } = reader;
    const layers = membersOf(member(config, "projects"))
      .filter(([, project]) => textMember(project, "trust_level") === "trusted")
      .map(([project]) => machine.resolve(project, ".codex", "config.toml"))
      .filter((layer) => machine.realPath(layer) !== machine.realPath(own))
      .concat(codexSystemLayers(machine));
    const file = codexSystemFile(reader.machine, "requirements.toml");
    const required = reader.value(file, TOML);
    return {
      obstacle({ name }, entry) {
        if (required === UNREADABLE) return { reason: `${file} cannot be read, and may restrict it` };
        if (member(required, "mcp_servers")) {
          return {
            reason: `${file} allows servers by command or URL`,
            unwrap: !JSON.stringify(required).includes(NAME),
          };
        }
        const layer = layers.find((each) => {
          const over = valueAt(reader.value(each, TOML), ["mcp_servers", name]);
          return CODEX_LAUNCH_KEYS.some((key) => member(over, key) !== undefined);
        });
        if (layer) return { reason: `${layer} would mix its own command, URL or headers into the wrapped entry` };
        const place = textMember(entry, "environment_id") ?? textMember(entry, "experimental_environment") ?? "local";
        return place === "local" ? undefined : { reason: "it runs on another machine" };
      },
      disabled: ({ entry }) => member(entry, "enabled") === false,
    };
  },
  unreachable: ["apps and plugins", "servers from -c or a profile"],
};

const GEMINI_SYSTEM = {
  linux: "/etc/gemini-cli/settings.json",
  darwin: "/Library/Application Support/GeminiCli/settings.json",
  windows: "C:\\ProgramData\\gemini-cli\\settings.json",
} as const;

function geminiSystemFile(machine: Machine): string {
  return machine.variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH") ?? machine.systemPath(GEMINI_SYSTEM[machine.system]);
}

const GEMINI: Host = {
  id: "gemini",
  label: "Gemini CLI",
  restart: "start a new session",
  syntax: COMMENTED_JSON,
  key: "mcpServers",
  files: (machine) => [
    machine.resolve(machine.variable("GEMINI_CLI_HOME") ?? machine.userFolder, ".gemini", "settings.json"),
  ],
  projectFiles: [".gemini/settings.json"],
  managed: (reader) => managedIn(reader, GEMINI, [geminiSystemFile(reader.machine)]),
  remote: {
    urlKeys: ["url", "httpUrl"],
    headersKey: "headers",
    typeKeys: ["type"],
    types: { http: "http", sse: "sse" },
    untyped: "auto",
    signInKeys: ["oauth", "authProviderType", "targetAudience", "targetServiceAccount"],
    variablePrefix: "",
  },
  placeholder: /\$[\w{]/,
  rules(reader, file, config) {
    const { machine } = reader;
    const switches = reader.value(machine.resolve(file, "..", "mcp-server-enablement.json"), STRICT_JSON);
    const excludes = (settings: Json | undefined, name: string): boolean => {
      const [allowed, excluded] = ["allowed", "excluded"].map((key) => stringsOf(valueAt(settings, ["mcp", key])));
      return excluded?.includes(name) || (allowed?.length !== 0 && !allowed?.includes(name));
    };
    return {
      disabled: ({ name }) =>
        valueAt(switches, [name.toLowerCase().trim(), "enabled"]) === false || excludes(config, name) ||
        excludes(reader.value(geminiSystemFile(machine), COMMENTED_JSON), name),
    };
  },
  unreachable: ["servers that extensions provide"],
};

export const HOSTS: readonly Host[] = [CLAUDE_CODE, CLAUDE_DESKTOP, CURSOR, CLINE, VS_CODE, WINDSURF, CODEX, GEMINI];
