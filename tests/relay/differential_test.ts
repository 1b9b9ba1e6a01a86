// Whatever works between an official client and a server works through the proxy, and the log says what happened.
import assert from "node:assert/strict";
import { join } from "node:path";
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ListToolsResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { sha256, sortedJson } from "../support/digests.ts";
import { listen } from "../support/http_mock.ts";
import { httpHandler, QUIRKS, TOOL } from "../support/quirks.js";
import { BINARY, HEADER, ROOT, Scratch } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const SDKS = {
  v1: { Client, stdio: StdioClientTransport, http: StreamableHTTPClientTransport, sse: SSEClientTransport },
  v2: { Client: v2.Client, stdio: StdioV2, http: v2.StreamableHTTPClientTransport, sse: v2.SSEClientTransport },
};
/** The pin makes the proxy list the tools itself, so that its own requests meet each quirk too. */
const MAPPING = `${HEADER}tool_mappings:
  echo: { action_id: host.isolate, subject_param: host, pin: "sha256:${sha256(sortedJson(TOOL))}" }
`;
/** Bun starts in a fraction of the time that Deno takes. */
const BUN = join(ROOT, "node_modules", "bun", "bin", "bun.exe");
const CALL = { name: "echo", arguments: { host: "süd" } };

/** Connects, calls the tool and lists the tools. Gives what the client saw. */
async function converse(sdk, transport) {
  const client = new sdk.Client({ name: "differential", version: "1" });
  try {
    await client.connect(transport);
    const call = await client.callTool(CALL).catch(({ code, message }) => ({ code, message }));
    return { call, tools: (await client.request({ method: "tools/list" }, ListToolsResultSchema)).tools };
  } finally {
    await client.close();
  }
}

/** Runs one client against a new server with the quirk: directly, or else through the proxy. */
async function run(scratch, name, kind, sdk, proxied) {
  await using remote = kind === "stdio" ? undefined : await listen(httpHandler(QUIRKS[name], kind));
  if (remote && !proxied) return await converse(sdk, new sdk[kind](new URL(remote.url)));
  const local = [BUN, join(ROOT, "tests", "support", "quirky_server.js"), name];
  const server = remote ? ["--url", remote.url, "--transport", kind] : ["--", ...local];
  const wrap = [BINARY, "wrap", "--mapping", scratch.write("m.yml", MAPPING), "--durability", "os", ...server];
  const [command, ...args] = proxied ? wrap : local;
  const env = scratch.env(scratch.identity());
  const seen = await converse(sdk, new sdk.stdio({ command, args, env, cwd: scratch.folder, stderr: "ignore" }));
  if (remote) assert.equal(remote.posts("tools/call").filter(({ response }) => response.statusCode !== 307).length, 1);
  return seen;
}

for (const [name, { on, status = "complete", direct = Object.keys(SDKS) }] of Object.entries(QUIRKS)) {
  for (const kind of on) {
    Deno.test(`${kind}: ${name}`, async () => {
      for (const [version, sdk] of Object.entries(SDKS)) {
        await using scratch = new Scratch();
        const seen = await run(scratch, name, kind, sdk, true);
        if (direct.includes(version)) assert.deepEqual(seen, await run(scratch, name, kind, sdk, false), version);
        assert.deepEqual(seen.tools, [TOOL]);
        assert.equal(seen.call.code, { error: 1, no_answer: -32603 }[status], seen.call.message);
        await eventually("the result row", () => scratch.entries().length > 1);
        const [intent, result, ...more] = scratch.entries();
        assert.deepEqual([intent.row.phase, result.evidence.status, more], ["apply", status, []], version);
      }
    });
  }
}
