import assert from "node:assert/strict";
import * as fc from "fast-check";
import { anyJson, cut, holds, pieceSizes } from "../../tests/support/properties.ts";
import { decode, encode } from "../std/text.ts";
import { frameSplitter } from "./line_peer.ts";

function framesOf(bytes, sizes, limit = Infinity) {
  const frames = [];
  const splitter = frameSplitter("client", limit, (frame) => frames.push(frame));
  for (const piece of cut(bytes, sizes)) splitter.push(piece);
  splitter.end();
  return frames;
}

/** Requests whose id comes first or last, with either line end. */
const requests = fc.array(fc.tuple(anyJson, fc.boolean(), fc.constantFrom("\n", "\r\n")), { maxLength: 6 }).map((all) =>
  all.map(([params, idFirst, end], id) =>
    JSON.stringify(idFirst ? { id, method: "m", params } : { params, method: "m", id }) + end
  )
);

Deno.test("any chunking gives the same frames, each with its original bytes", () =>
  holds(300, requests, pieceSizes, (lines, sizes) => {
    const frames = framesOf(encode(lines.join("")), sizes);
    assert.deepEqual(frames.map(({ kind, bytes }) => [kind, decode(bytes)]), lines.map((line) => ["frame", line]));
  }));

Deno.test("under any chunking, a line over the limit is one invalid line with its id, and the others pass", () =>
  holds(300, requests, pieceSizes, fc.integer({ min: 30, max: 90 }), (lines, sizes, limit) => {
    const frames = framesOf(encode(lines.join("")), sizes, limit);
    assert.deepEqual(
      frames.map(({ kind, ids, messages }) => [kind, ids?.[0] ?? messages[0].id]),
      lines.map((line, id) => [encode(line).length - 1 > limit ? "invalid" : "frame", id]),
    );
  }));

Deno.test("no bytes throw, or cost the next line its place", () =>
  holds(500, fc.uint8Array({ maxLength: 100, size: "max" }), pieceSizes, (noise, sizes) => {
    const frames = framesOf(Uint8Array.from([...noise, ...encode('\n{"id":1,"method":"m"}')]), sizes, 50);
    assert.equal(frames.pop().messages[0].id, 1);
    assert.ok(frames.every(({ kind }) => kind === "invalid"));
  }));
