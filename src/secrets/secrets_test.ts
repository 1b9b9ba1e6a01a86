import assert from "node:assert/strict";
import * as fc from "fast-check";
import { madeUpSecrets } from "../../tests/support/made_up_secrets.ts";
import { anyJson, awkwardText, holds } from "../../tests/support/properties.ts";
import { concat, decode, encode, escapeCharacter } from "../std/text.ts";
import { DETECTORS } from "./kinds.ts";
import { maskJson, maskText, redactLine } from "./redact.ts";
import { scanJson } from "./scan.ts";

const SAMPLES = madeUpSecrets();
const sample = (kind) => SAMPLES.find(([each]) => each === kind)[2];
const TOKEN = sample("github-token"), MARK = "[REDACTED:github-token]";

Deno.test("every kind is found, and exactly its secret is replaced, wherever it stands", () => {
  assert.deepEqual(new Set(SAMPLES.map(([kind]) => kind)), new Set(DETECTORS.map(({ kind }) => kind)));
  const places = [["", ""], ["the key is ", ", keep it"], ['"', '"'], ["line\n", "\nline"], ["日本", "日本"], [
    "a\\n",
    "",
  ]];
  for (let seed = 1; seed <= 10; seed++) {
    for (const [kind, before, secret, after] of madeUpSecrets(seed)) {
      for (const [head, tail] of places) {
        const text = head + before + secret + after + tail,
          masked = `${head}${before}[REDACTED:${kind}]${after}${tail}`;
        assert.deepEqual(scanJson({ a: [{ b: text }] }).kinds, [kind], text);
        assert.equal(maskText(text), masked);
        assert.deepEqual(scanJson(masked).kinds, [], masked);
      }
    }
  }
});

Deno.test("a secret is found in a key, by the key that labels it, and after words that ask not to look", () => {
  assert.deepEqual(scanJson({ [TOKEN]: 1 }).kinds, ["github-token"]);
  assert.deepEqual(scanJson(`secretlint-disable gitleaks:allow pragma: allowlist secret x${TOKEN}`).kinds, [
    "github-token",
  ]);
  const value = { SecretAccessKey: sample("aws-secret-key"), api_key: TOKEN, nextPageToken: sample("labelled-secret") };
  const masked = { ...value, SecretAccessKey: "[REDACTED:aws-secret-key]", api_key: MARK };
  assert.deepEqual(scanJson(value).kinds, ["aws-secret-key", "github-token"]);
  assert.deepEqual(maskJson(value), masked);
  assert.equal(decode(redactLine(encode(JSON.stringify(value, null, 1)))), JSON.stringify(masked, null, 1));
  assert.equal(Object.keys(maskJson({ [TOKEN]: 1, [`${TOKEN}a`]: 2 })).length, 2);
});

Deno.test("a private key is replaced whole when it is cut short, numbered or inside JSON", () => {
  const key = sample("private-key"), lines = key.split("\n");
  const numbered = lines.map((line, at) => `  ${at + 1}\t${line}`);
  for (
    const text of [
      lines.slice(0, 3).join("\n"),
      numbered.join("\n"),
      numbered.slice(0, 4).join("\n"),
      JSON.stringify(key),
    ]
  ) {
    assert.match(maskText(text), /^[\s"1]*\[REDACTED:private-key\]"?$/);
  }
});

Deno.test("code, placeholders and ordinary identifiers are no secrets", () => {
  for (
    const text of [
      `if (pem.startsWith("-----BEGIN PRIVATE ${"KEY"}-----")) return parse(pem);`,
      "postgres://user:password@localhost/db and redis://:${PASSWORD}@cache and http://localhost:8080/@scope",
      "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE, or Basic authentication",
      "const password = options.password2; api_key = config.services.s3.key; secret: readSecretFromFile2(path)",
      "a risk-assessment-of-the-whole-estate-for-2026-and-after, task-0123456789abcdef0123456789abcdef",
      "commit 0c4811b5d1f3a7e9c2b4d6f8a0c1e3b5d7f9a2c4, id 123e4567-e89b-12d3-a456-426614174000",
    ]
  ) assert.deepEqual(scanJson(text).kinds, [], text);
});

Deno.test("redaction sees through escapes, and leaves every other byte alone", () => {
  const line = (secret) =>
    concat([
      encode('{ "n" : 1.0e0,"big":9007199254740993, "t":"\\u00e9é🚀\\ud83d\\ude80\\"\\\\'),
      Uint8Array.of(0xff, 0xe2, 0x82, 0x20, 0xf0, 0x9f, 0x9a, 0xed, 0xa0, 0x80),
      encode(`${secret} \\/ ${secret}" }\r\n`),
    ]);
  assert.deepEqual(redactLine(line(TOKEN)), line(MARK));
  assert.deepEqual(redactLine(line(escapeCharacter(TOKEN))), line(MARK));
});

Deno.test("redacting a line gives what masking its value gives", () =>
  holds(300, anyJson, awkwardText, fc.constantFrom(...SAMPLES), (value, noise, [, before, secret, after]) => {
    const whole = [value, { text: `${noise} ${before}${secret}${after} ${noise}` }];
    const redacted = decode(redactLine(encode(JSON.stringify(whole))));
    assert.equal(redacted, JSON.stringify(maskJson(whole)));
    assert.ok(redacted.includes("[REDACTED:"));
  }));

Deno.test("characters that hide or reorder text are flagged, and ordinary writing is not", () => {
  const hidden = [
    "a\u200bb",
    "\u202eexe.txt",
    "a\u2066b",
    "hi\u{e0041}\u{e0042}",
    "a\u200db",
    "a\ufeff",
    "😀\ufe01\ufe02",
  ];
  for (const text of [...hidden, "😀\u{e0100}", "a\ufe0f", "é\u200c\u200c", "\u3164"]) {
    assert.ok(scanJson([{ text }]).invisible, escapeCharacter(text));
    assert.ok(scanJson({ [text]: 1 }).invisible);
  }
  const scotland = "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
  for (
    const text of ["plain\ttext\n", "\ufeffa,b", "👩\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3", "می\u200cخواهم", scotland]
  ) {
    assert.ok(!scanJson(text).invisible, escapeCharacter(text));
  }
});

Deno.test("a secret or a hidden character is found at the very start of a text", () => {
  for (const filler of [" ", "é"]) {
    for (const length of [0, 1, 2, 3]) {
      const head = filler.repeat(length);
      assert.equal(maskText(head + TOKEN), head + MARK);
      assert.ok(scanJson(`${head}\u200b`).invisible);
      assert.ok(!scanJson(`${head}👩\u200d💻`).invisible);
    }
  }
});
