import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Scratch, SECRET } from "../../tests/support/scratch.ts";
import { eventually } from "../../tests/support/session.ts";
import { encode } from "../std/text.ts";
import { verifyLog } from "../mod.ts";
import { nodeHashing } from "../os/hashing.ts";
import { openLogFile } from "./node/file.ts";
import { newEvent } from "./event.ts";
import { LogWriter } from "./writer.ts";

const agent = { model: "m", modelVersion: "1", systemPromptHash: "0".repeat(64), runId: "r" };
const author = { tenantId: "acme", connector: { id: "c", version: "1" }, actorId: "a", agent };

function event(name) {
  const subject = {
    kind: "k",
    selectorType: "t",
    selectorValue: name,
    selectorRepresentation: "raw",
    selectorKeyId: null,
  };
  const execution = { executionId: name, idempotencyKey: name, actionId: "ip.block", subject, complianceScope: [] };
  return newEvent({ ...execution, evidence: {} }, { phase: "apply", outcome: "success" });
}

/** A writer on a real file. Each use of one of the file's methods goes through `intercept(name, perform, args)`. */
async function open(scratch, intercept = (_name, perform, args) => perform(...args), durability = "fsync") {
  const file = new Proxy(await openLogFile(scratch.log), {
    get: (real, name) =>
      typeof real[name] === "function" ? (...args) => intercept(name, real[name].bind(real), args) : real[name],
  });
  return await LogWriter.open(file, { secret: encode(SECRET), author, durability, hashing: nodeHashing, warn() {} });
}

const stored = (scratch) => scratch.entries().map(({ row }) => row.executionId);
const succeeds = (work) => work.then(() => true, () => false);
const verify = (scratch) => verifyLog(ReadableStream.from([readFileSync(scratch.log)]), { secret: SECRET });

/** What a failing operation has done all the same. */
const WAYS = {
  lost: () => {},
  "stored anyway": (perform, args) => perform(...args),
  "stored in part": (perform, [data]) => data instanceof Uint8Array && perform(data.subarray(0, data.length / 2)),
};
const WRITES = ["append", "sync", "truncate", "setAside"];

/** Mends a torn line and appends three rows, while `length` writes fail from number `first` on. */
async function failWrites(scratch, first, length, way) {
  let writes = 0;
  const intercept = (name, perform, args) => {
    if (!WRITES.includes(name) || ++writes < first || writes >= first + length) return perform(...args);
    Promise.resolve(way(perform, args)).catch(() => {});
    throw new Error("injected");
  };
  const acknowledged = [];
  const writer = await open(scratch, intercept).catch((error) => assert.match(error.message, /injected/));
  for (const name of writer ? ["a", "b", "c"] : []) {
    if (await succeeds(writer.append(event(name)))) acknowledged.push(name);
  }
  await writer?.close();
  return { acknowledged, reached: writes >= first };
}

Deno.test("whichever write fails, in whichever way, no acknowledged row is lost and the chain goes on", async () => {
  const torn = '{"canonicalBytes":"ey';
  for (const [wayName, way] of Object.entries(WAYS)) {
    for (const length of [1, 2, Infinity]) {
      for (let first = 1, reached = true; reached; first++) {
        await using scratch = new Scratch();
        scratch.write("audit.jsonl", torn);
        const outcome = await failWrites(scratch, first, length, way);
        const label = `${length} writes from number ${first} ${wayName}`;
        reached = outcome.reached;
        assert.equal(outcome.acknowledged.length < 3, reached, label);
        assert.ok(reached || first > 8, label);

        const next = await open(scratch, undefined, "os");
        await next.append(event("next"));
        await next.close();
        assert.deepEqual(outcome.acknowledged.filter((name) => !stored(scratch).includes(name)), [], label);
        assert.equal((await verify(scratch)).rows, stored(scratch).length, label);
        assert.ok([1, 2].some((number) => scratch.read(`audit.jsonl.torn-${number}`) === torn), label);
      }
    }
  }
});

Deno.test("a failed write may be tried again, but after a failed flush the writer stops", async () => {
  for (const [failing, recovers] of [["append", true], ["sync", false]]) {
    await using scratch = new Scratch();
    let armed = false;
    const writer = await open(scratch, (name, perform, args) => {
      if (armed && name === failing) throw new Error("injected");
      return perform(...args);
    });
    armed = true;
    await assert.rejects(writer.append(event("a")), /injected/);
    armed = false;
    assert.equal(await succeeds(writer.append(event("b"))), recovers);
    await writer.close();
  }
});

Deno.test("a row is acknowledged only by a flush that began after its write, which rows share", async () => {
  await using scratch = new Scratch();
  const flushes = [], acknowledged = [];
  const writer = await open(
    scratch,
    (name, perform, args) => name === "sync" ? new Promise((resolve) => flushes.push(resolve)) : perform(...args),
  );
  const append = (name) => writer.append(event(name)).then(() => acknowledged.push(name));
  const first = append("a");
  await eventually("the first flush", () => flushes.length === 1);
  const later = [append("b"), append("c")];
  await eventually("the later writes", () => stored(scratch).length === 3);
  assert.deepEqual(acknowledged, []);
  flushes[0]();
  await first;
  await eventually("the second flush", () => flushes.length === 2);
  assert.deepEqual(acknowledged, ["a"]);
  flushes[1]();
  await Promise.all(later);
  assert.equal(flushes.length, 2);

  await writer.appendDeferred(event("result"));
  await eventually("the flush of a row that no call waits for", () => flushes.length === 3);
  flushes[2]();
  await writer.close();
});

Deno.test("every listener hears of every write, and where it lies", async () => {
  await using scratch = new Scratch();
  const writer = await open(scratch, undefined, "os");
  const heard = [[], []];
  for (const writes of heard) writer.onWrite((events, from, to) => writes.push([events.length, from.position, to]));
  await writer.append(event("a"), event("b"));
  await writer.close();
  const end = { position: readFileSync(scratch.log).length, head: scratch.entries()[1].signature };
  assert.deepEqual(heard, [[[2, 0, end]], [[2, 0, end]]]);
});
