import * as fc from "fast-check";

/** Checks a property on the same inputs in every run. The last argument is the check, which may be async. */
export const holds = (numRuns, ...arbitrariesThenCheck) =>
  fc.assert(
    fc.asyncProperty(...arbitrariesThenCheck.slice(0, -1), async (...values) => {
      await arbitrariesThenCheck.at(-1)(...values);
    }),
    { seed: 1, numRuns },
  );

const AWKWARD = ['"', "\\", ":", ",", "{", "]", "\n", "\0", "é", "日", "🚀", "\u2028", "\ud800", "1", "-", "a"];

/** Text that is rich in what parsers trip over, and at times long enough to leave the paths for short text. */
export const awkwardText = fc.oneof(
  { weight: 6, arbitrary: fc.string({ unit: fc.constantFrom(...AWKWARD) }) },
  { weight: 2, arbitrary: fc.constantFrom("__proto__", "constructor", "10", "9", "") },
  { weight: 1, arbitrary: fc.string({ unit: "binary", minLength: 120, maxLength: 140 }) },
);

/** Any value that `JSON.parse` can give. */
export const anyJson = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.integer(),
    awkwardText,
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(fc.tuple(awkwardText, tie("value")), { maxLength: 4 }).map(Object.fromEntries),
  ),
})).value.map((value) => JSON.parse(JSON.stringify(value)));

/** The bytes in pieces of these sizes, over and over. */
export function* cut(bytes, sizes) {
  for (let at = 0, turn = 0; at < bytes.length; turn++) yield bytes.slice(at, at += sizes[turn % sizes.length]);
}

export const pieceSizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1, maxLength: 8 });
