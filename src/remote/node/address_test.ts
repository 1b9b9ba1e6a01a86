import assert from "node:assert/strict";
import process from "node:process";
import { headersFromVariables } from "./address.ts";

const NAME = "ADDRESS_TEST_HEADER";

function header(mode, value) {
  if (value !== undefined) process.env[NAME] = value;
  try {
    return headersFromVariables([`X-Org=${NAME}:${mode}`], undefined)["x-org"];
  } finally {
    delete process.env[NAME];
  }
}

Deno.test("each mode of --header-env gives the bytes that its host would send", () => {
  const modes = (value) => ["verbatim", "utf8", "optional"].map((mode) => header(mode, value));
  assert.deepEqual(modes(" é\r\n"), ["\xe9", "\xc3\xa9", "\xc3\xa9"]);
  assert.deepEqual(modes("${ORG}"), ["${ORG}", "${ORG}", "${ORG}"]);
  assert.deepEqual(modes(undefined), ["", "", undefined]);
  assert.equal(header("utf8", "€"), "\xe2\x82\xac");
});

Deno.test("no mode of --header-env lets a value start another header, or repeats it in the error", () => {
  const value = "secret\r\nX-Other: 1";
  for (const mode of ["verbatim", "utf8"]) {
    assert.throws(() => header(mode, value), ({ message }) => /line break/.test(message) && !/secret/.test(message));
  }
  assert.equal(header("optional", value), undefined);
  assert.throws(() => header("verbatim", "€"), /outside Latin-1/);
});
