import type { Machine } from "../machine.ts";

const GEMINI_SYSTEM = {
  linux: "/etc/gemini-cli/settings.json",
  darwin: "/Library/Application Support/GeminiCli/settings.json",
  windows: "C:\\ProgramData\\gemini-cli\\settings.json",
} as const;

export function geminiSystemFile(machine: Machine): string {
  return machine.variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH") ?? machine.systemPath(GEMINI_SYSTEM[machine.system]);
}

export function geminiUserFile(machine: Machine): string {
  return machine.resolve(machine.variable("GEMINI_CLI_HOME") ?? machine.userFolder, ".gemini", "settings.json");
}
