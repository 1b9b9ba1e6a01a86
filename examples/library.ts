// Embeds the proxy, with an approval gate of its own, in front of the filesystem server: deno run -A examples/library.ts
import { join } from "node:path";
import { type ApprovalGate, runProxy, verifyLog } from "../src/mod.ts";
import { filesystemServer } from "./filesystem_server.ts";

const folder = await Deno.realPath(await Deno.makeTempDir({ prefix: "warlog-library-" }));
const log = join(folder, "audit.jsonl");
const secret = crypto.randomUUID();

// A real gate would ask a person or a ticket system. It may return a promise.
const gate: ApprovalGate = {
  request: ({ subject }) =>
    subject.selectorValue.endsWith(".md")
      ? { state: "approved" }
      : { state: "denied", rationale: "Only Markdown may be written." },
};

// The client is any pair of streams. This one sends two calls, and prints the replies.
const requests = ["notes.md", "run.sh"].map((name, id) => {
  const params = { name: "write_file", arguments: { path: join(folder, name), content: "Hello" } };
  return `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`;
});
const replies = new TransformStream<Uint8Array, Uint8Array>();
const printed = new Response(replies.readable).text().then(console.log);

const [command, ...args] = filesystemServer(folder);
const server = new Deno.Command(command, { args, stdin: "piped", stdout: "piped", stderr: "null" }).spawn();

try {
  await runProxy({
    client: { readable: new Blob(requests).stream(), writable: replies.writable },
    server: { readable: server.stdout, writable: server.stdin },
    mapping: await Deno.readTextFile(new URL("mappings/filesystem.yml", import.meta.url)),
    log,
    secret,
    salt: crypto.randomUUID(),
    actorId: "agent.example",
    agent: { model: "example", modelVersion: "1", systemPromptHash: "0".repeat(64), runId: crypto.randomUUID() },
    gate,
  });
  await Promise.all([printed, server.status]);
  const verdict = await verifyLog((await Deno.open(log)).readable, { secret });
  console.log(verdict.ok ? `${verdict.rows} rows verified` : `The log is broken: ${verdict.cause}`);
} finally {
  await Deno.remove(folder, { recursive: true });
}
