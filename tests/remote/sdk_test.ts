import assert from "node:assert/strict";
import { greet, HELLO, META, wrapRemote } from "../support/http_mock.ts";
import { MAPPING, Scratch } from "../support/scratch.ts";
import { v1Sse, v1Streamable, v2Stateless } from "../support/sdk_servers.ts";
import { eventually } from "../support/session.ts";

const ELICITS = { ...HELLO, capabilities: { elicitation: { form: {} } } };
const ACCEPT = { action: "accept", content: { word: "yes" } };
const said = (reply) => reply.result?.content[0].text ?? reply;

for (
  const [name, start, meta] of [["v1 Streamable HTTP", v1Streamable], ["v1 SSE", v1Sse], ["v2", v2Stateless, META]]
) {
  Deno.test(`the ${name} SDK server: a governed call, progress, cancellation and elicitation`, async () => {
    await using server = await start();
    await using scratch = new Scratch();
    const session = wrapRemote(scratch, server.url);
    if (!meta) await greet(session, ELICITS);

    // No list of tools has passed, so the v2 server first turns this call away for its missing header.
    assert.equal(said(await session.call("allowed", { host: " süd " }, { _meta: meta })), " süd ");
    assert.equal((await session.call("denied", { user_id: "u" }, { _meta: meta })).error.code, -32011);

    const before = session.lines.length;
    await session.call("steps", {}, { _meta: { ...meta, progressToken: "p" } });
    assert.deepEqual(session.lines.slice(before).map((line) => JSON.parse(line).params?.progress), [
      1,
      2,
      3,
      undefined,
    ]);

    session.send({ id: "w", method: "tools/call", params: { name: "wait", arguments: {}, _meta: meta } });
    await eventually("the call", () => server.seen.includes("waiting"));
    session.send({ method: "notifications/cancelled", params: { requestId: "w" } });
    await eventually("the cancellation", () => server.seen.includes("cancelled"));

    let confirmed = session.call("confirm", {}, { _meta: meta });
    if (meta) {
      assert.equal((await confirmed).result.resultType, "input_required");
      confirmed = session.call("confirm", {}, { _meta: meta, inputResponses: { sure: ACCEPT } });
    } else session.send({ id: (await session.next((m) => m.method === "elicitation/create")).id, result: ACCEPT });
    assert.equal(said(await confirmed), "yes");

    const { status, stdout, stderr } = await session.close();
    assert.equal(status, 0);
    assert.doesNotMatch(stdout, /"id":"w"/);
    assert.doesNotMatch(stderr, /failed|not delivered/);
    assert.deepEqual(scratch.steps().sort(), ["apply/success", "approval/denied", "verify/success"]);
  });

  Deno.test(`check and draft list the tools of the ${name} SDK server`, async () => {
    await using server = await start();
    await using scratch = new Scratch();
    assert.match((await scratch.run(["draft", "--url", server.url])).stdout, /confirm/);
    const check = await scratch.run(["check", "--mapping", scratch.write("m.yml", MAPPING), "--url", server.url]);
    assert.match(check.stdout, /unmapped: "steps"/);
  });
}

Deno.test("the v1 SDK server: a stream that it closes is resumed, and a session that it forgets is renewed", async () => {
  await using server = await v1Streamable();
  await using scratch = new Scratch();
  const session = await greet(wrapRemote(scratch, server.url));
  assert.equal(said(await session.call("poll")), "resumed");
  server.transports.clear();
  assert.equal(said(await session.call("allowed", { host: "h" })), "h");
  await session.close();
  assert.equal(session.lines.length, 3);
  assert.deepEqual(server.seen, ["deleted"]);
});
