import { fileURLToPath } from "node:url";
import { type JsonSchema, toJsonSchema } from "@valibot/to-json-schema";
import { MAPPING } from "../src/policy/mapping_schema.ts";

export const SCHEMA_PATH: string = fileURLToPath(new URL("../examples/mappings/mapping.schema.json", import.meta.url));

/** The JSON Schema of a mapping, for editors. Constraints that it cannot express are left to the `check` command. */
export function mappingJsonSchema(): JsonSchema {
  const { $schema, ...schema } = toJsonSchema(MAPPING, { typeMode: "input", errorMode: "ignore" });
  return { $schema, title: "warlog-mcp-proxy mapping", ...schema, patternProperties: { "^x-": {} } };
}

if (import.meta.main) {
  await Deno.writeTextFile(SCHEMA_PATH, JSON.stringify(mappingJsonSchema(), null, 2));
  const { code } = await new Deno.Command(Deno.execPath(), { args: ["fmt", "--quiet", SCHEMA_PATH] }).spawn().status;
  Deno.exit(code);
}
