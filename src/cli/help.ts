import { NAME } from "../version.ts";
import type { Command } from "./command.ts";

function columns(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

export function overview(commands: readonly Command[]): string {
  return [
    `${NAME}: policy, approval and a signed log for MCP tool calls`,
    `Usage: ${NAME} COMMAND [FLAGS]`,
    `Commands:\n${columns(commands.map(({ name, summary }) => [name, summary]))}`,
    `Run "${NAME} COMMAND --help" for a command's flags, and "${NAME} --version" for the version.`,
  ].join("\n\n");
}

export function usage({ name, usage: forms }: Command): string {
  return forms.map((form, index) => `${index === 0 ? "Usage:" : "      "} ${NAME} ${name} ${form}`.trimEnd()).join(
    "\n",
  );
}

export function help(command: Command): string {
  const flags = Object.entries(command.flags).map(([name, { value, choices, help }]) =>
    [`--${name} ${choices?.join("|") ?? value ?? ""}`.trimEnd(), help] as const
  );
  const table = `Flags:\n${columns([...flags, ["--help", "Show this help"]])}`;
  return [command.summary, usage(command), table, ...command.notes ?? []].join("\n\n");
}
