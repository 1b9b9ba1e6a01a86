// A sample log as a home with a policy file writes it: with context, rules, sealed content and event rows.
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { openContentWriter } from "../../src/content/node/writer.ts";
import { canonicalJson } from "../../src/std/json.ts";
import { encode } from "../../src/std/text.ts";
import { SampleLog } from "./sample_log.ts";
import { SECRET } from "./scratch.ts";

export const POLICY_HASH = "ab".repeat(32);
export const CONTEXT = {
  user: "dev",
  machine: "laptop-7",
  host: "claude-code",
  hostVersion: "2.1.0",
  cwd: "/work/app",
  conversation: "conv-1",
  callId: "toolu_1",
  model: "test-model",
  traceparent: `00-${"1f".repeat(16)}-${"2e".repeat(8)}-01`,
};

export class SealedLog extends SampleLog {
  /** The log at `path` gets content for a new key, `identity`. */
  static async open(path, { maxBytes = 4096, keepMs = 86_400_000 } = {}) {
    const log = new SealedLog();
    log.identity = await generateX25519Identity();
    const settings = { recipients: [await identityToRecipient(log.identity)], keepMs, maxBytes, secret: SECRET };
    log.writer = await openContentWriter(path, settings, (message) => {
      throw new Error(message);
    });
    return log;
  }

  /** A value, or JSON text as it is. */
  seal(value) {
    return this.writer.seal(encode(typeof value === "string" ? value : canonicalJson(value)));
  }

  /** Runs `steps` on a new call. `all` goes into each row's evidence, and the context and `args` into the first's. */
  sealed({ args = {}, context = CONTEXT, all = {}, first = {}, ...options }, steps) {
    const from = this.events.length, call = this.call(options);
    steps(call);
    const { execution, step } = this.events[from];
    Object.assign(execution.evidence, { policy: { home: POLICY_HASH }, ...all });
    step.evidence = { ...step.evidence, context, content: this.seal(args), ...first };
    return call;
  }

  /** A call that runs and gets this result. */
  answered({ result = {}, last = {}, ...options }) {
    const evidence = () => ({ content: this.seal(result), resultBytes: JSON.stringify(result).length, ...last });
    return this.sealed(options, (call) => call.intent().result("success", evidence()));
  }

  /** Adds an event row, and gives its audit id. */
  event(kind, evidence) {
    this.call({ action: `x.warlog.${kind}`, subject: "" }).intent();
    const { execution, auditId } = this.events.at(-1);
    execution.evidence = { v: 1, ...evidence };
    return auditId;
  }

  [Symbol.dispose]() {
    this.writer.close();
  }
}
