import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { NAME } from "../../../src/version.ts";
import { bun } from "../../bun.ts";
import { NPM_FILE } from "../npm.ts";
import { run, temporaryFolder } from "../run.ts";
import { auditOneCall } from "./audit.ts";

const OLDEST_NODE = "22.13.0";
const TOO_OLD_NODE = "20.19.0";

/** Governs one call in memory, and verifies its log. */
const EMBEDDER = `import { createReadStream } from "node:fs";
import { runProxy, verifyLog } from "${NAME}";

const line = (message) => new TextEncoder().encode(JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }) + "\\n");
const call = line({ method: "tools/call", params: { name: "isolate", arguments: { host: "web-1" } } });
const secret = "s".repeat(32);
await runProxy({
  client: { readable: new ReadableStream({ start: (to) => to.enqueue(call) }), writable: new WritableStream() },
  server: new TransformStream({ transform: (_, to) => (to.enqueue(line({ result: { content: [] } })), to.terminate()) }),
  mapping: "tenant_id: t\\nconnector_id: mcp.t\\nselector_key_id: k\\n" +
    "tool_mappings: { isolate: { action_id: host.isolate, subject_param: host } }",
  log: "embedded.jsonl",
  secret,
  salt: "t".repeat(32),
  actorId: "check",
  agent: { model: "m", modelVersion: "1", runId: "r", systemPromptHash: "0".repeat(64) },
});
const { ok, rows } = await verifyLog(createReadStream("embedded.jsonl"), { secret });
console.log(ok, rows);
`;

const TYPED = `import { type Verdict, verifyLog } from "${NAME}";

declare const log: AsyncIterable<Uint8Array>;
export const verdict: Verdict = await verifyLog(log, { secret: "s" });
// @ts-expect-error: it would be let through if the types were lost
await verifyLog(log, { secret: 1 });
`;
const TSCONFIG = {
  compilerOptions: { strict: true, target: "esnext", module: "nodenext", types: [] },
  files: ["typed.mts"],
};

function install(folder: string, ...what: readonly string[]): void {
  run(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", ...what], { cwd: folder });
}

function fetchNode(folder: string, version: string): string {
  install(folder, `node@${version}`);
  return join(folder, "node_modules", ".bin", "node");
}

/** The installed tarball: its command, library and types on the oldest Node that it names, and its refusal before. */
export async function checkNpm(release: string): Promise<string> {
  using project = temporaryFolder();
  using oldest = temporaryFolder();
  using tooOld = temporaryFolder();
  const cwd = project.path;
  install(cwd, "--offline", join(release, NPM_FILE));
  const command = join(cwd, "node_modules", ".bin", NAME);
  writeFileSync(join(cwd, "embedder.mjs"), EMBEDDER);
  writeFileSync(join(cwd, "typed.mts"), TYPED);
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify(TSCONFIG));

  const node = fetchNode(oldest.path, OLDEST_NODE);
  await auditOneCall({ command: [command], runtime: [node], env: { PATH: join(node, "..") } });
  assert.equal(run([node, "embedder.mjs"], { cwd }), "true 2\n");
  await bun(["build", "--check", "--target=node", "--outdir=out", "typed.mts"], cwd);

  const older = fetchNode(tooOld.path, TOO_OLD_NODE);
  for (const door of [command, "embedder.mjs"]) {
    assert.throws(
      () => run([older, door], { cwd }),
      new RegExp(`needs Node [\\d.]+ or later, and this is v${TOO_OLD_NODE}`),
    );
  }
  return `The npm tarball's command and library run on Node ${OLDEST_NODE}, its types check, and Node ${TOO_OLD_NODE} is told why not`;
}
