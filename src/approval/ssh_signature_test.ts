import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import * as fc from "fast-check";
import { makeKey, sshSign } from "../../tests/support/approvers.ts";
import { Scratch } from "../../tests/support/scratch.ts";
import { parseKeyLine } from "../std/ssh_key.ts";
import { verifySshSignature } from "./ssh_signature.ts";

const MESSAGE = "a statement\n";
const hash = (name, data) => createHash(name).update(data).digest();
const uint32 = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
const strings = (...parts) =>
  Buffer.concat(parts.flatMap((part) => [uint32(Buffer.byteLength(part)), Buffer.from(part)]));
const armor = (bytes) => `-----BEGIN SSH SIGNATURE-----\n${bytes.toString("base64")}\n-----END SSH SIGNATURE-----\n`;

/** Signs as a FIDO token would. */
function token(flags, reserved = "") {
  const type = "sk-ssh-ed25519@openssh.com";
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const key = strings(type, Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url"), "ssh:");
  const header = ["warlog-approval", "", "sha512"];
  const data = Buffer.concat([Buffer.from("SSHSIG"), strings(...header, hash("sha512", MESSAGE))]);
  const state = Buffer.concat([Buffer.of(flags), uint32(7)]);
  const signature = sign(null, Buffer.concat([hash("sha256", "ssh:"), state, hash("sha256", data)]), privateKey);
  const inner = Buffer.concat([strings(type, signature), state]);
  const whole = Buffer.concat([Buffer.from("SSHSIG"), uint32(1), strings(key, ...header.with(1, reserved), inner)]);
  return { line: `${type} ${key.toString("base64")}`, signature: armor(whole) };
}

Deno.test("ssh-keygen's signature verifies, for its message alone", async () => {
  await using scratch = new Scratch();
  const key = makeKey(scratch, "lead");
  const signature = sshSign(key, MESSAGE);
  const good = await verifySshSignature(signature.replaceAll("\n", "\r\n"), MESSAGE);
  assert.deepEqual([good.key.blob, good.armored], [parseKeyLine(key.line).blob, signature.replaceAll("\r", "")]);
  await assert.rejects(verifySshSignature(signature, `${MESSAGE} `), /does not match/);
  await assert.rejects(verifySshSignature(sshSign(makeKey(scratch, "other", "ecdsa"), MESSAGE), MESSAGE), /neither/);
});

Deno.test("a security key's signature verifies as in ssh-keygen, and only if the key was touched", async () => {
  await using scratch = new Scratch();
  const { line, signature } = token(0x01, "a reserved field, which both ignore");
  const { key, armored } = await verifySshSignature(signature, MESSAGE);
  assert.equal(key.blob, parseKeyLine(line).blob);
  const files = ["-f", scratch.write("signers", `lead ${line}\n`), "-s", scratch.write("sig", armored)];
  const said = execFileSync("ssh-keygen", ["-Y", "verify", "-n", "warlog-approval", "-I", "lead", ...files], {
    input: MESSAGE,
  });
  assert.match(said.toString(), /^Good .* ED25519-SK/);
  await assert.rejects(verifySshSignature(token(0x04).signature, MESSAGE), /not touched/);
});

Deno.test("a signature with any byte changed, cut or added fails", async () => {
  await using scratch = new Scratch();
  for (const signature of [sshSign(makeKey(scratch, "lead"), MESSAGE), token(0x01).signature]) {
    const bytes = Buffer.from(signature.replace(/-----.*-----/g, ""), "base64");
    const property = fc.asyncProperty(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), async (at, bits) => {
      const flipped = Buffer.from(bytes.map((byte, index) => index === at ? byte ^ bits : byte));
      for (const altered of [flipped, bytes.subarray(0, at), Buffer.concat([bytes, Buffer.of(bits)])]) {
        await assert.rejects(verifySshSignature(armor(altered), MESSAGE));
      }
    });
    await fc.assert(property, { seed: 5, numRuns: 400 });
  }
});
