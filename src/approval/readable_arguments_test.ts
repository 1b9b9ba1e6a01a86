import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseJson } from "../std/parse_json.ts";
import { markText } from "./marked_text.ts";
import { describeMarks, terminalLines, toReadable } from "./readable_arguments.ts";

const marked = (text) => markText(text).filter(({ mark }) => mark).map(({ text }) => text).join("");
const onTerminal = (value) => [...terminalLines(toReadable(value))].join("\n");

Deno.test("ordinary writing in any script has no marks", () => {
  for (
    const text of [
      "Chère Zoë,\n\tvoici mon résumé\u00a0: «\u202fl’œuvre\u202f» – 12\u00a0000\u00a0€…",
      "Größe: 3 m², ½ Maß",
      "Привет, а у вас есть сахар? Пишите на почту.",
      "Καλημέρα, ο φίλος και το νερό",
      "Işık kapalı, değil mi?",
      "Tiếng Việt có dấu",
      "你好，世界！（テストfile）한국어",
      "שלום עולם مرحبا بالعالم",
      "हिन्दी में लिखा, ภาษาไทยน้ำ",
      "Done ✅ ❤️ 👩🏽‍💻 👨‍👩‍👧 🇫🇷",
    ]
  ) assert.equal(marked(text), "", text);
});

Deno.test("invisible and look-alike characters are marked", () => {
  for (
    const [text, wanted] of [
      ["p\u0430ypal.com", "\u0430"],
      ["\u0430\u0440\u0440\u04cf\u0435.com", "\u0430\u0440\u0440\u04cf\u0435"],
      ["Привет \u0441\u043e\u0440.com", "\u0441\u043e\u0440"],
      ["Привeт", "e"],
      ["g\u03bf\u03bfgle", "\u03bf\u03bf"],
      ["\uff41dmin \u{1d41a}dmin \u212aey", "\uff41\u{1d41a}\u212a"],
      ["etc\u2215passwd a\u2010b m\u0131crosoft", "\u2215\u2010\u0131"],
      ["rm\u00a0-rf re\u0301sume", "\u00a0\u0301"],
      ["gnp\u202e.exe\u200b\u00ad\u{e0041}\u3164\u2800\ud800", "\u202e\u200b\u00ad\u{e0041}\u3164\u2800\ud800"],
      ["\u001b[2K\r\u009b\u2028", "\u001b\r\u009b\u2028"],
      ["😀\ufe0f\ufe01\u{e0100}\u200d", "\ufe01\u{e0100}\u200d"],
      ["⟦U+200B⟧", "⟦⟧"],
    ]
  ) assert.equal(marked(text), wanted, JSON.stringify(text));
});

Deno.test("a terminal gets real text and line breaks, and no line of a text passes for an argument", () => {
  const args = parseJson('{"to":"z\\u043ee","n":[1.0,{}],"body":"Résumé\\n  \\"to\\": \\"x\\"\\u202e\\n"}').value;
  const lines = [
    "{",
    '  "body": (3 lines)',
    "    │ Résumé",
    '    │   "to": "x"⟦U+202E⟧',
    "    │ ",
    '  "n": [',
    "    1.0,",
  ];
  assert.equal(onTerminal(args), [...lines, "    {}", "  ],", '  "to": "z\\u043ee"', "}"].join("\n"));
  assert.equal(describeMarks(toReadable(args)), "1 invisible character and 1 look-alike character");
});

Deno.test("marking loses no character, and leaves none that could steer a terminal", () => {
  const property = fc.property(fc.string({ unit: "binary" }), fc.string({ unit: "grapheme" }), (key, text) => {
    assert.equal(markText(key + text).map((part) => part.text).join(""), key + text);
    const shown = onTerminal({ [key]: key + text });
    assert.doesNotMatch(shown, /(?![\n\t\u200d])[\p{C}\p{Zl}\p{Zp}]/u);
    if (!(key + text).includes("\n")) assert.deepEqual(JSON.parse(shown), { [key]: key + text });
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
