// The program that the conformance suite tests: the official SDK's client, which speaks only stdio here, in front of
// `wrap --url`. All HTTP is the binary's, and every call is recorded.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parse } from "yaml";
import { NAME } from "../../src/version.ts";
import { ROOT } from "../bun.ts";
import { signIn } from "./sign_in.ts";

interface Call {
  readonly name: string;
  readonly arguments: Record<string, unknown>;
}

const BINARY = Deno.env.get("TEST_BINARY") ?? join(ROOT, "dist", NAME);
const SAMPLES: Readonly<Record<string, unknown>> = { number: 2, integer: 2, boolean: true, string: "sample" };
const MAX_LOGINS = 4;
const scenario = Deno.env.get("MCP_CONFORMANCE_SCENARIO") ?? "";
const modern = (Deno.env.get("MCP_CONFORMANCE_PROTOCOL_VERSION") ?? "") >= "2026";
const context: { toolCalls?: Call[] } = JSON.parse(Deno.env.get("MCP_CONFORMANCE_CONTEXT") ?? "{}");

async function useTools(client: Client): Promise<void> {
  const { tools } = await client.listTools();
  if (scenario === "json-schema-ref-no-deref") return;
  const usual = tools.map(({ name, inputSchema: { properties = {} } }) => {
    const samples = Object.entries(properties).map(([key, schema]) => [key, SAMPLES[Object(schema).type]]);
    return {
      name,
      arguments: name === "json_schema_echo" ? { schema: tools[0]?.inputSchema } : Object.fromEntries(samples),
    };
  });
  const calls = (context.toolCalls ?? usual).filter(({ name }) => name !== "json_schema_2020_12_tool");
  const answers = calls.map((call) => client.callTool(call));
  // In that scenario one answer is malformed on purpose.
  await (scenario === "sep-2322-client-request-state" ? Promise.allSettled(answers) : Promise.all(answers));
}

async function useResourcesAndPrompts(client: Client): Promise<void> {
  for (const { uri } of (await client.listResources()).resources) await client.readResource({ uri });
  for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
}

async function useSkills(client: Client): Promise<void> {
  const skills = new SkillsClient(client, { parseFrontmatter: parse });
  for (const skill of (await skills.list()).skills) {
    if (scenario.endsWith("no-prefetch")) continue;
    await skills.read(skill);
    for (const { uri } of Array.isArray(skill.resources) ? skill.resources : []) await skills.read(skill, uri);
  }
}

function newClient(): Client {
  const client = new Client({ name: "conformance-driver", version: "1" }, {
    capabilities: { elicitation: { form: { applyDefaults: true } }, roots: {}, sampling: {} },
    versionNegotiation: { mode: modern ? "auto" : "legacy" },
  });
  client.setRequestHandler(
    "elicitation/create",
    () => ({ action: "accept", content: Object.fromEntries(modern ? [["confirmed", true]] : []) }),
  );
  return client;
}

const home = Deno.makeTempDirSync({ prefix: "warlog-conformance-" });
const [url = ""] = Deno.args;
let client = newClient();

/** Does what the proxy's error asks of a user: signs in, and tries again. Stops where it says that will not help. */
async function withSignIn(work: () => Promise<void>): Promise<void> {
  for (let logins = 0;; logins++) {
    try {
      return await work();
    } catch (error) {
      const said = String(error);
      if (!said.includes(`${NAME} login`) || said.includes("already asked for") || logins === MAX_LOGINS) throw error;
      await signIn(BINARY, home, url);
    }
  }
}

try {
  execFileSync(BINARY, ["init", "--home", home]);
  await withSignIn(async () => {
    await client.close();
    client = newClient();
    await client.connect(new StdioClientTransport({ command: BINARY, args: ["wrap", "--home", home, "--url", url] }));
  });
  if (scenario.startsWith("sep-2640")) await useSkills(client);
  else if (scenario !== "initialize") await withSignIn(() => useTools(client));
  if (scenario === "http-standard-headers") await useResourcesAndPrompts(client);
} finally {
  await client.close();
  Deno.removeSync(home, { recursive: true });
}
