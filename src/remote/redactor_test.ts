import assert from "node:assert/strict";
import { Redactor } from "./redactor.ts";

Deno.test("the parts of a credential are masked too, and values too short to be secrets are not", () => {
  const redactor = new Redactor(["Bearer to/ken", `Basic ${btoa("me:hunter2")}`, "a=first; b=second", "eu", "Basic !"]);
  const text = "to/ken to%2Fken to\\/ken me:hunter2 hunter2 second eu";
  assert.equal(redactor.text(text), `${"[redacted] ".repeat(6)}eu`);
});

Deno.test("a header whose value is a word of the protocol leaves a message its shape", () => {
  const masked = new Redactor(["code", "text"]).json({ code: 1, content: [{ type: "text", text: "a code" }] });
  assert.deepEqual(masked, { code: 1, content: [{ type: "text", text: "a [redacted]" }] });
});
