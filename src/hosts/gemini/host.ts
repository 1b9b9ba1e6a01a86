import { type Json, valueAt } from "../../std/json.ts";
import { declaredInFiles } from "../declared.ts";
import type { Host } from "../host.ts";
import { SHELL_LIKE } from "../placeholders.ts";
import { COMMENTED_JSON, STRICT_JSON } from "../syntax/json.ts";
import { stringsOf } from "../values.ts";
import { geminiSystemFile, geminiUserFile } from "./files.ts";

export const GEMINI: Host = {
  id: "gemini",
  label: "Gemini CLI",
  restart: "start a new session",
  syntax: COMMENTED_JSON,
  key: "mcpServers",
  files: (machine) => [geminiUserFile(machine)],
  projectFiles: [".gemini/settings.json"],
  managed: (reader) => declaredInFiles(reader, GEMINI, [geminiSystemFile(reader.machine)], "managed"),
  remote: {
    urlKeys: ["url", "httpUrl"],
    headersKey: "headers",
    typeKeys: ["type"],
    types: { http: "http", sse: "sse" },
    untyped: "auto",
    oauthKeys: ["oauth"],
    helperKeys: ["authProviderType", "targetAudience", "targetServiceAccount"],
    variables: SHELL_LIKE,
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
