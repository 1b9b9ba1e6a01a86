import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { verifyAuthenticationResponse } from "@simplewebauthn/server";
import * as fc from "fast-check";
import { challengeOf, makePasskey } from "../../tests/support/passkeys.ts";
import { parsePasskeyLine, writePasskeyLine } from "../std/passkey_line.ts";
import { challengeFor, verifyAssertion } from "./passkey_assertion.ts";

const ORIGIN = "http://localhost:7433";
const STATEMENT = "warlog-approval/v1\ndecision: approve\n";
const CHALLENGE = challengeOf(STATEMENT);
const PASSKEYS = ["es256", "ed25519", "rs256"].map((algorithm) => makePasskey(ORIGIN, algorithm));

const weAccept = (passkey, assertion, statement = STATEMENT) =>
  verifyAssertion(assertion, statement, [parsePasskeyLine(passkey.line)]).then(() => true, () => false);

/** The public key as the CBOR map of COSE, which the library takes. */
function coseKey({ publicKey }) {
  const { kty, x, y, n } = publicKey.export({ format: "jwk" });
  const hex = (text) => Buffer.from(text, "base64url").toString("hex");
  const forms = {
    EC: () => `a5010203262001215820${hex(x)}225820${hex(y)}`,
    OKP: () => `a4010103272006215820${hex(x)}`,
    RSA: () => `a401030339010020590100${hex(n)}2143010001`,
  };
  return new Uint8Array(Buffer.from(forms[kty](), "hex"));
}

function libraryAccepts(passkey, response) {
  const id = passkey.credentialId;
  return verifyAuthenticationResponse({
    response: { id, rawId: id, type: "public-key", response, clientExtensionResults: {} },
    credential: { id, publicKey: coseKey(passkey), counter: 0 },
    expectedChallenge: CHALLENGE,
    expectedOrigin: ORIGIN,
    expectedRPID: "localhost",
    requireUserVerification: true,
  }).then(({ verified }) => verified, () => false);
}

Deno.test("assertions are judged as @simplewebauthn/server judges them", async () => {
  for (const passkey of PASSKEYS) {
    const other = PASSKEYS.find((each) => each !== passkey);
    const cases = {
      "a good one": [true, passkey.assert(CHALLENGE)],
      "a synced passkey's": [true, passkey.assert(CHALLENGE, { flags: 0x1d, crossOrigin: false, more: "fields" })],
      "another statement's": [false, passkey.assert(challengeOf(`${STATEMENT}\n`))],
      "another port's": [false, passkey.assert(CHALLENGE, { origin: "http://localhost:7434" })],
      "another host's": [false, passkey.assert(CHALLENGE, { rpId: "example.com" })],
      "a registration": [false, passkey.assert(CHALLENGE, { type: "webauthn.create" })],
      "one with no touch": [false, passkey.assert(CHALLENGE, { flags: 0x04 })],
      "one with no PIN": [false, passkey.assert(CHALLENGE, { flags: 0x01 })],
      "another algorithm's": [false, other.assert(CHALLENGE)],
      "another person's": [false, makePasskey(ORIGIN).assert(CHALLENGE)],
    };
    for (const [name, [good, assertion]] of Object.entries(cases)) {
      assert.deepEqual(
        [await weAccept(passkey, assertion), await libraryAccepts(passkey, assertion)],
        [good, good],
        name,
      );
    }
    assert.equal(await weAccept(passkey, passkey.assert(CHALLENGE, { crossOrigin: true })), false);
  }
});

Deno.test("an ECDSA signature holds whatever the lengths of its two numbers", async () => {
  const [passkey] = PASSKEYS, lengths = new Set();
  // About one signature in 256 has a number that starts with a zero byte, and so is shorter than 70 bytes.
  for (let tries = 0; tries < 20_000 && ![69, 70, 71].every((length) => lengths.has(length)); tries++) {
    // The same data would give the same signature each time.
    const assertion = passkey.assert(CHALLENGE, { tries });
    const { length } = Buffer.from(assertion.signature, "base64url");
    if (!lengths.has(length)) assert.ok(await weAccept(passkey, assertion), `${length} bytes`);
    lengths.add(length);
  }
  assert.ok(lengths.has(69) && lengths.has(71));
});

Deno.test("no assertion with a flipped bit holds", async () => {
  const fields = fc.constantFrom("authenticatorData", "clientDataJSON", "signature");
  const property = fc.asyncProperty(fc.constantFrom(...PASSKEYS), fields, fc.nat(), async (passkey, field, bit) => {
    const assertion = passkey.assert(CHALLENGE), bytes = Buffer.from(assertion[field], "base64url");
    bytes[(bit >> 3) % bytes.length] ^= 1 << bit % 8;
    assert.equal(await weAccept(passkey, { ...assertion, [field]: bytes.toString("base64url") }), false);
  });
  await fc.assert(property, { seed: 7, numRuns: 150 });
});

Deno.test("one assertion signs each statement of a batch, and no other", async () => {
  const [passkey] = PASSKEYS;
  assert.deepEqual(await challengeFor([STATEMENT]), { challenge: CHALLENGE, paths: [[]] });
  for (const size of [2, 3, 5, 8, 13]) {
    const statements = Array.from({ length: size }, (_, at) => `${STATEMENT}nonce: ${at}\n`);
    const { challenge, paths } = await challengeFor(statements);
    const assertion = passkey.assert(challenge);
    for (const [at, path] of paths.entries()) {
      assert.ok(await weAccept(passkey, { ...assertion, path }, statements[at]));
      assert.equal(await weAccept(passkey, { ...assertion, path }, STATEMENT), false);
    }
  }
});

Deno.test("a passkey's line reads back, and only with an origin at which browsers offer passkeys", () => {
  for (const { line } of PASSKEYS) {
    assert.equal(writePasskeyLine(parsePasskeyLine(` ${line.replaceAll(" ", "\r\n  ")}\n`)), line);
    assert.ok(parsePasskeyLine(line.replace(ORIGIN, "https://approve.example.com:8443")));
    const origins = ["http://127.0.0.1:7433", "https://10.0.0.1", "http://example.com", `${ORIGIN}/`, "https://[::1]"];
    const broken = [
      line.slice(0, -4),
      `${line} more`,
      line.replace("-v1", "-v2"),
      line.replace(/ \w+5\w+ /, " toString "),
    ];
    for (const bad of [...origins.map((origin) => line.replace(ORIGIN, origin)), ...broken]) {
      assert.equal(parsePasskeyLine(bad), undefined, bad);
    }
  }
  fc.assert(fc.property(fc.string(), (text) => !parsePasskeyLine(`webauthn-v1 ${ORIGIN} es256 ${text}`)), { seed: 7 });
});
