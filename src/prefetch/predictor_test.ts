import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { sha256 } from "../../tests/support/digests.ts";
import { canonicalJson } from "../std/json.ts";
import { MAX_PATTERNS } from "./pattern.ts";
import { MAX_PATTERN_FILE, readPatterns, writePatterns } from "./pattern_format.ts";
import { assemble, leavesOf } from "./paths.ts";
import { Predictor } from "./predictor.ts";

const NOW = 1_800_000_000_000;
const fingerprint = (value) => sha256(canonicalJson(value)).slice(0, 32);
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const fresh = (patterns = []) => new Predictor(patterns, fingerprint);
const restart = (predictor, subjects = []) => fresh(readPatterns(writePatterns(predictor.patterns, subjects)));

/** Plays `[tool, args, result]` steps, and says for each whether it was predicted. */
function play(predictor, steps, now = NOW) {
  let predicted = [];
  return steps.map(([tool, args, result = {}]) => {
    const hit = predicted.some((call) => canonicalJson(call) === canonicalJson({ tool, args }));
    predictor.learn({ tool, args }, now);
    predicted = predictor.predict({ tool, args }, result, now);
    return hit;
  });
}

const workflow = (run) => [
  ["search", { query: `query-${run}` }, text({ items: [{ id: `first-${run}` }, { id: `second-${run}` }] })],
  ["get", { id: `first-${run}`, options: { format: "full", fields: ["a", "b"] } }, {
    structuredContent: { owner: run + 50 },
  }],
  ["get", { id: `second-${run}`, options: { format: "full", fields: ["a", "b"] } }, {
    structuredContent: { owner: run + 90 },
  }],
  ["related", { owner: run + 90, query: `query-${run}` }],
];

Deno.test("two sightings arm a pattern, with arguments from results, arguments and constants", () => {
  const predictor = fresh();
  const none = [false, false, false, false];
  assert.deepEqual([1, 2, 3].map((run) => play(predictor, workflow(run))), [none, none, [false, true, true, true]]);
});

Deno.test("patterns last across restarts, and their file holds no result", () => {
  let predictor = fresh();
  for (const run of [1, 2]) {
    play(predictor, workflow(run));
    assert.doesNotMatch(writePatterns(predictor.patterns, []), /first-|second-|query-/);
    predictor = restart(predictor);
  }
  assert.deepEqual(play(predictor, workflow(3)), [false, true, true, true]);
});

Deno.test("a file of the first format opens", () => {
  const patterns = readPatterns(
    readFileSync(new URL("../../tests/fixtures/prefetch-v1.json", import.meta.url), "utf8"),
  );
  assert.deepEqual(play(fresh(patterns), workflow(3)), [false, true, true, true]);
  assert.deepEqual(['{"version":2}', '{"version":1}', ""].map(readPatterns), ["newer", "damaged", "damaged"]);
});

Deno.test("a subject, an address or a result's text is used in memory and never written", () => {
  for (
    const [value, result] of [["Zoe", {}], ["about zoe today", {}], ["x@example.com", {}], [
      "from-result",
      text(["from-result"]),
    ]]
  ) {
    const predictor = fresh();
    const steps = (result) => [["start", {}, result], ["get", { value }]];
    for (const seen of [result, {}]) play(predictor, steps(seen));
    assert.deepEqual(play(predictor, steps({})), [false, true]);
    const file = writePatterns(predictor.patterns, ["zoe"]);
    assert.ok(!file.includes(value) && !file.includes(fingerprint(value)), file);
  }
  const predictor = fresh();
  for (const id of ["k1", "k2"]) play(predictor, [["start", {}, text({ zoe: { id } })], ["get", { id }]]);
  assert.doesNotMatch(writePatterns(predictor.patterns, ["zoe"]), /zoe/);
});

Deno.test("a pattern that is often wrong fades, and so does an old one", () => {
  const [usual, other] = [[["start", {}], ["get", { id: 1 }]], [["start", {}], ["put", {}]]];
  const [wrong, old] = [fresh(), fresh()];
  for (const predictor of [wrong, old]) for (let run = 0; run < 10; run++) play(predictor, usual);
  play(wrong, other);
  assert.deepEqual(play(wrong, usual), [false, true], "one miss is forgiven");
  for (let run = 0; run < 5; run++) play(wrong, other);
  assert.deepEqual(play(wrong, usual), [false, false]);
  assert.deepEqual(play(old, usual, NOW + 31 * 86_400_000), [false, false]);
});

Deno.test("patterns and their file stay bounded, and one-off calls do not push out a pattern", () => {
  const predictor = fresh();
  for (const run of [1, 2]) play(predictor, workflow(run));
  for (let at = 0; at < 600; at++) {
    const args = Object.fromEntries([1, 2, 3, 4, 5, 6].map((key) => [`k${key}`, `${at} ${key} ${"x".repeat(1000)}`]));
    for (const _ of [1, 2].slice(at % 3 === 0 ? 0 : 1)) play(predictor, [[`tool-${at}`, {}], ["fill", args]]);
  }
  assert.ok(predictor.patterns.length <= MAX_PATTERNS);
  const size = writePatterns(predictor.patterns, []).length;
  assert.ok(size <= MAX_PATTERN_FILE && size > MAX_PATTERN_FILE / 2);
  assert.deepEqual(play(predictor, workflow(3)), [false, true, true, true]);
});

Deno.test("arguments are rebuilt exactly from their leaves", () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.constant(null), fc.boolean(), fc.integer(), fc.string()),
      fc.array(tie("value"), { maxLength: 12 }),
      fc.dictionary(fc.constantFrom("a", "b", "__proto__", "constructor"), tie("value")),
    ),
  }));
  const rebuilds = (args) => canonicalJson(assemble([...leavesOf(args)])) === canonicalJson(args);
  fc.assert(fc.property(value, rebuilds), { seed: 1, numRuns: 500 });
});

Deno.test("a result is walked once, however many arguments and calls are looked for in it", () => {
  let walks = 0;
  const structuredContent = new Proxy({ id: "a" }, { ownKeys: (target) => (walks++, Reflect.ownKeys(target)) });
  const args = { one: "a", two: "b", three: "c" };
  play(fresh(), [["search", {}, { structuredContent }], ["get", args], ["get", args]]);
  assert.equal(walks, 1);
});
