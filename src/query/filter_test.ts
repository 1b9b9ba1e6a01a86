import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseTime } from "./filter.ts";

const NOW = Date.UTC(2026, 2, 1, 12);

Deno.test("a time is an age, or ISO 8601 with any spelling of its zone", () => {
  assert.equal(parseTime("2h", NOW), Date.UTC(2026, 2, 1, 10));
  assert.equal(parseTime("7d", NOW), Date.UTC(2026, 1, 22, 12));
  for (
    const text of ["T12:00Z", " 12:00:00z", "T14:00+02:00", "T14:00+0200", "T07:00:00.000-05", "T12:00:00.000400Z"]
  ) {
    assert.equal(parseTime(`2026-03-01${text}`, 0), NOW, text);
  }
  assert.equal(parseTime("2026-03-01", 0), new Date(2026, 2, 1).getTime());
  assert.equal(parseTime("2026-03-01 14:05", 0), new Date(2026, 2, 1, 14, 5).getTime());
});

Deno.test("what a date parser would guess at is no time", () => {
  for (
    const text of ["", "2", "2026", "yesterday", "03/01/2026", "2026-02-30", "2026-13-01", "2026-03-01T25:00", "-2h"]
  ) {
    assert.equal(parseTime(text, NOW), undefined, text);
  }
});

Deno.test("any exported time is read back exactly", () => {
  const times = fc.integer({ min: 0, max: 4e12 });
  fc.assert(fc.property(times, (time) => parseTime(new Date(time).toISOString(), NOW) === time), { seed: 6 });
});
