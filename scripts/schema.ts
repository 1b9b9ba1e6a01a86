import { fileURLToPath } from "node:url";
import { type JsonSchema, toJsonSchema } from "@valibot/to-json-schema";
import type { GenericSchema } from "valibot";
import { MAPPING } from "../src/policy/mapping_schema.ts";
import { POLICY_FILE } from "../src/policy/policy_file_schema.ts";

/** A JSON Schema for editors. Constraints that it cannot express are left to the `check` command. */
function forEditors(file: string, title: string, source: GenericSchema): { path: string; schema: JsonSchema } {
  const { $schema, ...schema } = toJsonSchema(source, { typeMode: "input", errorMode: "ignore" });
  return {
    path: fileURLToPath(new URL(`../examples/${file}`, import.meta.url)),
    schema: { $schema, title: `warlog-mcp-proxy ${title}`, ...schema, patternProperties: { "^x-": {} } },
  };
}

export const SCHEMAS: Readonly<Record<"mapping" | "policy", ReturnType<typeof forEditors>>> = {
  mapping: forEditors("mappings/mapping.schema.json", "mapping", MAPPING),
  policy: forEditors("policies/policy.schema.json", "policy", POLICY_FILE),
};

if (import.meta.main) {
  const all = Object.values(SCHEMAS);
  for (const { path, schema } of all) await Deno.writeTextFile(path, JSON.stringify(schema, null, 2));
  const args = ["fmt", "--quiet", ...all.map(({ path }) => path)];
  Deno.exit((await new Deno.Command(Deno.execPath(), { args }).spawn().status).code);
}
