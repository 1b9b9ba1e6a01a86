// What a client may rely on, whichever way the server is reached.
import assert from "node:assert/strict";
import { greet, META, mockRemote, wrapRemote } from "../support/http_mock.ts";
import { Scratch, WINDOWS } from "../support/scratch.ts";
import { eventually } from "../support/session.ts";

const call = (id, args, meta) => ({
  id,
  method: "tools/call",
  params: { name: "allowed", arguments: { host: "h", ...args }, _meta: meta },
});
const progress = (progress) =>
  JSON.stringify({ jsonrpc: "2.0", method: "notifications/progress", params: { progressToken: 1, progress } });

const BEHAVIOURS = {
  async "a request and its answer keep their bytes"({ session, meta, received }) {
    const answer = '{ "result": {"n": 1.0, "s": "\\u00e9\u2028"}, "id": 9007199254740993, "jsonrpc": "2.0" }';
    const params = JSON.stringify(call(0, { raw: `${answer}\n`, silent: true }, meta).params);
    const request = `{"jsonrpc":"2.0",  "id":9007199254740993, "method":"tools/call", "params":${params}}`;
    session.write(`${request}\n`);
    await eventually("the answer", () => session.lines.includes(answer));
    assert.equal(received().at(-1), request);
  },
  async "many calls at once each get one answer, and their rows"({ session, meta, scratch }) {
    const ids = Array.from({ length: 60 }, (_, n) => n % 2 ? n - 1 : `${n}`);
    for (const id of ids) session.send(call(id, { id }, meta));
    const before = session.lines.length;
    assert.equal((await session.close()).status, 0);
    const replies = session.lines.slice(before).map((line) => JSON.parse(line));
    assert.deepEqual(new Set(replies.map(({ id }) => id)), new Set(ids));
    assert.equal(replies.length, ids.length);
    for (const { id, result } of replies) assert.equal(JSON.parse(result.content[0].text).id, id);
    assert.equal(scratch.steps().filter((step) => step === "verify/success").length, ids.length);
  },
  async "notifications keep their order, and noise goes to stderr"({ session, meta }) {
    const before = session.lines.length;
    session.send(call(1, { raw: `${progress(1)}\nplain words\n${progress(2)}\n` }, meta));
    await session.reply(1);
    assert.deepEqual(session.lines.slice(before, -1), [progress(1), progress(2)]);
    assert.match((await session.close()).stderr, /not a message: plain words/);
  },
  async "a server's error passes, and is recorded as the server's"({ session, meta, scratch }) {
    const error = { code: -32602, message: "No such host", data: { a: 1 } };
    session.send(call(1, { error }, meta));
    assert.deepEqual((await session.reply(1)).error, error);
    await session.close();
    assert.equal(scratch.entries()[1].evidence.status, "error");
  },
  async "a refused call never arrives"({ session, meta, received }) {
    assert.equal((await session.call("denied", { user_id: "u" }, { _meta: meta })).error.code, -32011);
    await session.close();
    assert.doesNotMatch(received().join(), /tools\/call/);
  },
  async "a cancelled call gets no answer, and holds up no other"({ session, meta, scratch, received }) {
    session.send(call(1, { silent: true }, meta));
    session.send(call(2, {}, meta));
    await session.reply(2);
    await eventually("the call", () => received().join().includes("silent"));
    session.send({ method: "notifications/cancelled", params: { requestId: 1 } });
    assert.doesNotMatch((await session.close()).stdout, /"id":1,/);
    assert.equal(scratch.entries().at(-1).evidence.status, "cancelled");
  },
  async "a large message passes whole"({ session, meta }) {
    const text = "é🚀".repeat(500_000);
    session.send(call(1, { text }, meta));
    assert.ok(JSON.parse((await session.reply(1)).result.content[0].text).text === text);
  },
  async "an answer over the limit fails its call alone"({ session, meta }) {
    // The echo escapes each quote once more, which takes it past the limit.
    session.send(call(1, { text: '"'.repeat(1_500_000) }, meta));
    assert.match((await session.reply(1)).error.message, /^Request failed: .*larger than 4 MiB/);
    session.send(call(2, {}, meta));
    assert.ok((await session.reply(2)).result);
  },
  async "a stop answers the open call"({ session, meta, scratch, received }) {
    session.send(call(1, { silent: true }, meta));
    await eventually("the call", () => received().join().includes("silent"));
    if (WINDOWS) session.close();
    else Deno.kill(session.child.pid, "SIGTERM");
    assert.equal((await session.reply(1)).error.code, -32603);
    assert.equal((await session.exited).status, WINDOWS ? 0 : 143);
    assert.equal(scratch.entries()[1].evidence.status, "no_answer");
  },
};

for (const kind of ["stdio", "json", "stream", "stateless", "sse"]) {
  for (const [name, behaviour] of Object.entries(BEHAVIOURS)) {
    Deno.test(`${kind}: ${name}`, async () => {
      await using mock = kind === "stdio" ? undefined : await mockRemote(kind);
      await using scratch = new Scratch();
      const flags = ["--max-message", "4MiB"];
      const session = mock ? wrapRemote(scratch, mock.url, { flags }) : scratch.wrap({ flags });
      const meta = kind === "stateless" ? META : undefined;
      if (!meta) await greet(session);
      const received = () => mock ? mock.visits.map(({ text }) => text).filter((text) => text) : scratch.received();
      await behaviour({ session, meta, scratch, received });
    });
  }
}
