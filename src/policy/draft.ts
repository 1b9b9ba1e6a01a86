import { member, textMember } from "../std/json.ts";
import { printable, shorten } from "../std/text.ts";
import { argumentNames, type ToolDefinition } from "./compare_tools.ts";
import { pinText, type Sha256 } from "./pin.ts";

const HEADER = `# A draft. It is valid as it stands, and refuses every tool.
# For each tool, either remove the "# " before its entry and fill in the blanks, or add its name to passthrough.
spec_version: "1.0"
tenant_id: local
connector_id: mcp.server
selector_key_id: tenant:local:salt:v1

# Set this to true to use action ids of your own, which start with "x.".
extensions: false
unmapped: refuse
passthrough: []

tool_mappings:
`;

/** A mapping skeleton for a server's tools. Every action id is left blank, for a person to choose. */
export function draftMapping(tools: readonly ToolDefinition[], sha256: Sha256): string {
  const byName = Map.groupBy(tools, ({ name }) => name);
  return HEADER + [...byName].map(([name, definitions]) => draftTool(name, definitions, sha256)).join("\n");
}

function draftTool(name: string, definitions: readonly ToolDefinition[], sha256: Sha256): string {
  const description = textMember(definitions[0], "description")?.trim().split(/\s+/, 40).join(" ");
  const readOnly = definitions.every(({ annotations }) => member(annotations, "readOnlyHint") === true);
  const names = [...new Set(definitions.flatMap(argumentNames))].map(yamlText);
  const lines = [
    `${yamlText(name)}:`,
    ...(description ? [`  # ${shorten(description, 100)}`] : []),
    ...(readOnly ? ["  # The server calls this tool read-only."] : []),
    "  action_id:",
    names.length > 0 ? `  subject_param: # one of: ${names.join(", ")}` : "  # It declares no arguments.",
    `  pin: ${pinText(definitions, sha256)}`,
  ];
  return lines.map((line) => `  # ${printable(line)}\n`).join("");
}

function yamlText(text: string): string {
  return /^[A-Za-z_][\w.-]*$/.test(text) && !/^(?:null|true|false)$/i.test(text) ? text : JSON.stringify(text);
}
