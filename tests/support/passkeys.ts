import { Buffer } from "node:buffer";
import { createHash, generateKeyPairSync, randomBytes, sign } from "node:crypto";

const KEY_TYPES = {
  es256: ["ec", { namedCurve: "P-256" }],
  ed25519: ["ed25519"],
  rs256: ["rsa", { modulusLength: 2048 }],
};
const sha256 = (data) => createHash("sha256").update(data).digest();

export const challengeOf = (statement) => sha256(statement).toString("base64url");

/** An authenticator and a browser in software. `assert` takes overrides, to make the assertions that must be refused. */
export function makePasskey(origin, algorithm = "es256") {
  const { publicKey, privateKey } = generateKeyPairSync(...KEY_TYPES[algorithm]);
  const credentialId = randomBytes(16).toString("base64url");
  const spki = publicKey.export({ type: "spki", format: "der" }).toString("base64url");
  return {
    credentialId,
    publicKey,
    line: `webauthn-v1 ${origin} ${algorithm} ${credentialId} ${spki}`,
    assert(challenge, { rpId = new URL(origin).hostname, flags = 0x05, ...client } = {}) {
      const clientData = Buffer.from(JSON.stringify({ type: "webauthn.get", challenge, origin, ...client }));
      const data = Buffer.concat([sha256(rpId), Buffer.from([flags, 0, 0, 0, 0])]);
      const signature = sign(
        algorithm === "ed25519" ? null : "sha256",
        Buffer.concat([data, sha256(clientData)]),
        privateKey,
      );
      return {
        authenticatorData: data.toString("base64url"),
        clientDataJSON: clientData.toString("base64url"),
        signature: signature.toString("base64url"),
      };
    },
  };
}
