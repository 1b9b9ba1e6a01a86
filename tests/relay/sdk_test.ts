import assert from "node:assert/strict";
import { Client as ClientV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { EVERYTHING_SERVER, filesystemServer, MODERN_SERVER } from "../support/official_servers.ts";
import { BINARY, HEADER, MAPPING, Scratch } from "../support/scratch.ts";

const INFO = { name: "sdk-test", version: "1" };
const RECORD_ALL = `${HEADER}extensions: true\nunmapped: record\n`;
const SAMPLE = { model: "m", role: "assistant", content: { type: "text", text: "sampled" } };

const SDKS = {
  v1: {
    Transport: StdioV1,
    client() {
      const client = new ClientV1(INFO, { capabilities: { sampling: {} } });
      client.setRequestHandler(CreateMessageRequestSchema, () => SAMPLE);
      return client;
    },
  },
  // It probes with server/discover, and falls back to the handshake.
  v2: {
    Transport: StdioV2,
    client() {
      const client = new ClientV2(INFO, { capabilities: { sampling: {} }, versionNegotiation: { mode: "auto" } });
      client.setRequestHandler("sampling/createMessage", () => SAMPLE);
      return client;
    },
  },
};

/** What `work` gives, on a connection to `server`: through the proxy if there is a mapping, else direct. */
async function converse(scratch, sdk, server, mapping, work) {
  const proxy = mapping ? [BINARY, "wrap", "--mapping", scratch.write("m.yml", mapping), "--"] : [];
  const [command, ...args] = [...proxy, ...server];
  const client = sdk.client();
  const env = scratch.env(scratch.identity());
  await client.connect(new sdk.Transport({ command, args, env, cwd: scratch.folder, stderr: "ignore" }));
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

/** Holds the answers through the proxy equal to those of a direct connection, and gives them. */
async function bothWays(scratch, sdk, server, mapping, work) {
  const [direct, proxied] = await Promise.all([undefined, mapping].map((m) => converse(scratch, sdk, server, m, work)));
  assert.deepEqual(proxied, direct);
  return proxied;
}

const call = (client, name, args = {}) => client.callTool({ name, arguments: args });
const ends = (scratch) => scratch.entries().filter(({ row }) => row.phase === "verify");

for (const [version, sdk] of Object.entries(SDKS)) {
  Deno.test(`${version} client, filesystem server: answers equal a direct connection's`, async () => {
    await using scratch = new Scratch();
    const text = "é日🚀\u2028\r\n".repeat(50_000);
    const path = scratch.write("files/büro.txt", text);
    const server = filesystemServer(scratch.path("files"));
    const answers = await bothWays(scratch, sdk, server, RECORD_ALL, async (client) => [
      await call(client, "read_text_file", { path }),
      await call(client, "list_directory", { path: scratch.path("files") }),
      await call(client, "read_text_file", { path: scratch.path("outside.txt") }),
      await client.listTools(),
      client.getServerVersion(),
    ]);
    assert.equal(answers[0].content[0].text, text);
    assert.deepEqual(ends(scratch).map(({ row }) => row.outcome), ["success", "success", "failure"]);
    assert.equal(ends(scratch)[0].evidence.client, "sdk-test");
    assert.equal((await scratch.verify()).rows, 6);
  });

  Deno.test(`${version} client, everything server: answers equal a direct connection's`, async () => {
    await using scratch = new Scratch();
    const answers = await bothWays(scratch, sdk, EVERYTHING_SERVER, RECORD_ALL, async (client) => {
      const { resources } = await client.listResources();
      return [
        await call(client, "trigger-sampling-request", { prompt: "hello" }),
        await call(client, "echo", { message: "héllo" }),
        await call(client, "get-tiny-image"),
        await call(client, "get-structured-content", { location: "Chicago" }),
        await call(client, "get-sum", { a: "one" }).catch(({ code, message }) => ({ code, message })),
        await client.listTools(),
        await client.listPrompts(),
        await client.getPrompt({ name: "simple-prompt" }),
        await client.readResource({ uri: resources[0].uri }),
        await client.ping(),
        client.getInstructions(),
      ];
    });
    assert.match(answers[0].content[0].text, /sampled/);
    assert.deepEqual(ends(scratch).map(({ row }) => row.outcome), [...Array(4).fill("success"), "failure"]);
  });

  Deno.test(`${version} client: a refusal is an error with its code and data, and no tool sees our keys`, async () => {
    await using scratch = new Scratch();
    await converse(scratch, sdk, EVERYTHING_SERVER, MAPPING, async (client) => {
      await assert.rejects(
        call(client, "pending", { user_id: "u" }),
        ({ code, data }) => code === -32010 && data.auditId === scratch.entries()[0].row.auditId,
      );
      await assert.rejects(call(client, "denied", { user_id: "u" }), { code: -32011, message: /Never\./ });
      const [{ text }] = (await call(client, "get-env")).content;
      assert.match(text, /PYTHONUNBUFFERED/);
      assert.doesNotMatch(text, /WARLOG_|test-secret|test-salt/);
    });
  });
}

Deno.test("2026-07-28 has no handshake, and a call that needs input takes two linked rounds", async () => {
  await using scratch = new Scratch();
  const modern = {
    Transport: StdioV2,
    client() {
      const versionNegotiation = { mode: { pin: "2026-07-28" } };
      const client = new ClientV2(INFO, { capabilities: { elicitation: { form: {} } }, versionNegotiation });
      client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { confirm: true } }));
      return client;
    },
  };
  const answer = await bothWays(scratch, modern, MODERN_SERVER, MAPPING, (c) => call(c, "allowed", { host: "h1" }));
  assert.equal(answer.content[0].text, "isolated h1");
  assert.deepEqual(scratch.steps(), ["apply/success", "verify/expired", "apply/success", "verify/success"]);
  const [first, round, second] = scratch.entries();
  assert.deepEqual([round.evidence.status, round.evidence.client], ["input_required", "sdk-test"]);
  assert.equal(second.evidence.continues, first.row.executionId);
});
