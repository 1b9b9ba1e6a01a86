// Drives the official filesystem server through the compiled binary, with the official SDK client: deno task demo
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, ProtocolError } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { filesystemServer } from "./filesystem_server.ts";

const SUFFIX = Deno.build.os === "windows" ? ".exe" : "";
const BINARY = fileURLToPath(new URL(`../dist/warlog-mcp-proxy${SUFFIX}`, import.meta.url));
const MAPPING = new URL("mappings/filesystem.yml", import.meta.url);

const folder = await Deno.realPath(await Deno.makeTempDir({ prefix: "warlog-demo-" }));
const home = join(folder, "home");
const files = join(folder, "files");
const report = join(files, "report.txt");
const key = join(folder, "lead");

function show(text: string): void {
  console.log(text.trimEnd().replace(/^/gm, "   "));
}

/** Runs one of the binary's commands on the demo's home. Your own WARLOG_ variables are left out. */
async function command(args: readonly string[], expected: number): Promise<string> {
  const options: Deno.CommandOptions = {
    args: [...args, "--home", home],
    cwd: folder,
    clearEnv: true,
    env: Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => !name.startsWith("WARLOG_"))),
    stdin: "null",
    stderr: "inherit",
  };
  const { code, stdout } = await new Deno.Command(BINARY, options).output();
  if (code !== expected) throw new Error(`${args[0]} exited with ${code}, not ${expected}`);
  return new TextDecoder().decode(stdout);
}

/** Shows a call's answer, and gives the id of its request if it is pending. */
async function call(client: Client, name: string, args: Record<string, unknown>): Promise<string | undefined> {
  try {
    const [first] = (await client.callTool({ name, arguments: args })).content;
    show(`${name} -> ${first?.type === "text" ? first.text : "no text"}`);
    return undefined;
  } catch (error) {
    if (!(error instanceof ProtocolError)) throw error;
    show(`${name} -> error ${error.code}: ${error.message.split("\n")[0]}`);
    return (error.data as { requestId?: string }).requestId;
  }
}

/** Makes an SSH key, and gives the mapping's lines that name its holder as an approver. None without ssh-keygen. */
async function makeApprover(): Promise<string | undefined> {
  try {
    await new Deno.Command("ssh-keygen", { args: ["-q", "-t", "ed25519", "-N", "", "-C", "lead", "-f", key] }).output();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
  const line = (await Deno.readTextFile(`${key}.pub`)).trim();
  return `approvers:\n  - { id: lead@example.com, level: senior, key: ${line} }\n`;
}

async function makeCalls(): Promise<void> {
  const approver = await makeApprover();
  await Deno.writeTextFile(join(home, "mappings", "files.yml"), await Deno.readTextFile(MAPPING) + (approver ?? ""));
  const client = new Client({ name: "demo", version: "1" });
  const args = ["wrap", "--home", home, "--name", "files", "--", ...filesystemServer(files)];
  await client.connect(new StdioClientTransport({ command: BINARY, args, stderr: "ignore" }));
  try {
    console.log("1. An allowed call is signed into the log, and then runs.");
    await call(client, "read_text_file", { path: report });

    console.log("\n2. A denied call is recorded, and does not run.");
    await call(client, "move_file", { source: report, destination: join(files, "hidden.txt") });

    console.log("\n3. A call that needs approval is recorded as pending, and does not run.");
    const change = { path: report, content: "Four hosts were affected." };
    const requestId = await call(client, "write_file", change);
    show(`report.txt still reads: ${await Deno.readTextFile(report)}`);

    console.log("\n4. A person signs an approval with an SSH key. That exact call may then run, once.");
    if (approver === undefined) return show("Skipped: ssh-keygen is not on the PATH.");
    show(await command(["approvals", "approve", String(requestId), "--key", key], 0));
    await call(client, "write_file", change);
    await call(client, "write_file", change);
  } finally {
    await client.close();
  }
}

async function verify(): Promise<void> {
  console.log("\n5. The log verifies.");
  show(await command(["verify", join("home", "audit.jsonl")], 0));

  console.log("\n6. In a copy, one byte changes: report.txt becomes resort.txt in the first row.");
  const log = await Deno.readTextFile(join(home, "audit.jsonl"));
  await Deno.writeTextFile(join(folder, "copy.jsonl"), log.replace("report.txt", "resort.txt"));
  show(await command(["verify", "copy.jsonl"], 1));
}

try {
  await Deno.mkdir(files);
  await Deno.writeTextFile(report, "Three hosts were affected.");
  await command(["init"], 0);
  await makeCalls();
  await verify();
} finally {
  await Deno.remove(folder, { recursive: true });
}
