import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { decode } from "../../std/text.ts";
import { MissingSegment, readRange } from "../source.ts";
import { FileLogSource } from "./source.ts";
import { rotationPath, rotationText, segmentPath } from "./segments.ts";

/** A rotation file must name a real row. */
const ROW = readFileSync(new URL("../../../tests/fixtures/index_v1/last_row.jsonl", import.meta.url), "utf8").trim();

/** Lays out a log whose last part is the live file. */
async function withLog(parts: string[], work: (source: FileLogSource, log: string) => Promise<void>) {
  const folder = mkdtempSync(join(tmpdir(), "warlog-source-"));
  const log = join(folder, "audit.jsonl");
  let start = 0;
  for (const part of parts.slice(0, -1)) writeFileSync(segmentPath(log, start, start += part.length), part);
  if (start > 0) writeFileSync(rotationPath(log), rotationText({ start, lastLine: ROW }));
  writeFileSync(log, parts.at(-1) ?? "");
  try {
    await work(new FileLogSource(log), log);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

Deno.test("segments read as one run of bytes, forward and backward", async () => {
  const part = fc.array(fc.stringMatching(/^[a-z]{0,9}$/), { minLength: 1, maxLength: 30, size: "max" })
    .map((lines) => lines.map((line) => `${line}\n`).join(""));
  const property = fc.asyncProperty(
    fc.array(part, { minLength: 1, maxLength: 4 }),
    fc.nat(300),
    fc.nat(300),
    (parts, from, length) =>
      withLog(parts, async (source) => {
        const whole = parts.join("");
        assert.equal(await source.size(), whole.length);
        assert.equal(decode(await readRange(source, from, length)), whole.slice(from, from + length));
        let end = whole.length;
        for (const { start, bytes } of (await Array.fromAsync(source.backward(end))).flat()) {
          assert.equal(decode(bytes), whole.slice(start, end));
          assert.equal(bytes.indexOf(10), bytes.length - 1);
          end = start;
        }
        assert.equal(end, 0);
      }),
  );
  await fc.assert(property, { seed: 8, numRuns: 40 });
});

Deno.test("a missing segment is named once the lines after it are read, and positions stay", () =>
  withLog(["a\n", "bb\n", "c\n"], async (source, log) => {
    const segment = segmentPath(log, 2, 5);
    rmSync(segment);
    assert.deepEqual((await source.missing()).map((gap) => [gap.segment, gap.start, gap.end]), [[segment, 2, 5]]);
    assert.equal(decode(await readRange(source, 5, 9)), "c\n");
    await assert.rejects(readRange(source, 0, 9), MissingSegment);
    const lines = source.backward(7);
    assert.equal((await lines.next()).value[0].start, 5);
    await assert.rejects(lines.next(), { segment });
  }));

Deno.test("a stream outlives a rotation, also one that has not made its new file yet", () =>
  withLog(["a\n", "bb\n"], async (source, log) => {
    const chunks = source.stream();
    assert.equal(decode((await chunks.next()).value), "a\n");
    renameSync(log, segmentPath(log, 2, 5));
    assert.equal(decode((await chunks.next()).value), "bb\n");
    assert.ok((await chunks.next()).done);
    assert.equal(await source.size(), 5);
    writeFileSync(log, "c\n");
    assert.equal(decode(await readRange(source, 0, 99)), "a\nbb\nc\n");
  }));

Deno.test("a changed segment, a newer record and an absent log are each refused by name", () =>
  withLog(["a\n", "b\n"], async (source, log) => {
    writeFileSync(segmentPath(log, 0, 2), "a\r\n");
    await assert.rejects(readRange(source, 0, 9), /was changed: it has 3 bytes, and its name says 2/);
    writeFileSync(rotationPath(log), '{"v":2}');
    await assert.rejects(source.size(), /rotation was written by a newer version/);
    await assert.rejects(new FileLogSource(`${log}x`).size(), /Cannot read .*jsonlx: no such file/);
  }));
