// Signed logs with chosen times and rows, as the proxy's own composer writes them.
import { createHash } from "node:crypto";
import { appendFileSync } from "node:fs";
import { encode } from "../../src/std/text.ts";
import { ChainKey } from "../../src/log/chain_key.ts";
import { LineSigner } from "../../src/log/line_signer.ts";
import { nodeHashing } from "../../src/os/hashing.ts";
import { IDENTITY, SALT, SECRET } from "./scratch.ts";

const AUTHOR = {
  tenantId: "acme",
  connector: { id: "mcp.test", version: "0.1.0" },
  actorId: IDENTITY.WARLOG_ACTOR_ID,
  agent: { model: "test-model", modelVersion: "1", systemPromptHash: "a".repeat(64), runId: "run-1" },
};
const FAILURE = { category: "transient", message: "The server answered with an error", retryable: false };

export const pseudonymOf = (name) => createHash("sha256").update(SALT + name).digest("hex");

export class SampleLog {
  /** The time of the next row. Each row moves it on by a millisecond. */
  time = Date.parse("2026-03-01T12:00:00Z");
  events = [];
  #key = new ChainKey(encode(SECRET), nodeHashing);
  #composer = new LineSigner(AUTHOR, this.#key, nodeHashing);
  #head = this.#key.genesis(AUTHOR.tenantId);

  /** A call with no rows yet. Each of its methods adds one, and gives the call again. */
  call({ tool = "isolate", server = "edr", action = "host.isolate", subject = "h1", person } = {}) {
    const execution = {
      executionId: crypto.randomUUID(),
      idempotencyKey: `warlog-mcp-${crypto.randomUUID().replaceAll("-", "")}`,
      actionId: action,
      subject: {
        kind: person ? "identity" : "endpoint",
        selectorType: person ? "user_principal_name" : "device",
        selectorValue: person ? pseudonymOf(person) : subject,
        selectorRepresentation: person ? "sha256_salted" : "raw",
        selectorKeyId: person ? "tenant:acme:salt:v1" : null,
      },
      complianceScope: [],
      evidence: {
        arguments: pseudonymOf(subject),
        client: "test-client",
        mapping: pseudonymOf(server),
        server,
        tool,
        v: 1,
      },
    };
    let prior;
    const add = (step, follows = false) => {
      const auditId = crypto.randomUUID();
      this.events.push({
        auditId,
        time: this.time++,
        execution,
        step: { ...step, priorAuditId: follows ? prior : undefined },
      });
      if (!follows) prior = auditId;
      return call;
    };
    const call = {
      id: execution.executionId,
      intent: () => add({ phase: "apply", outcome: "success" }),
      refused: (status) => add({ phase: "apply", outcome: "denied", evidence: { status } }),
      approval: (outcome) => add({ phase: "approval", outcome }),
      /** Opens a request, or with `approval: { nonce }` waits on another call's. */
      asked(approval = { digest: "d" }) {
        const step = { phase: "approval", outcome: "pending_approval", evidence: { approval } };
        return add(step, prior !== undefined);
      },
      /** Any row that follows the call's first. */
      next: (phase, outcome, evidence) => add({ phase, outcome, evidence }, true),
      decided: (outcome, human, evidence) => add({ phase: "approval", outcome, human, evidence }, true),
      late: () => add({ phase: "cleanup", outcome: "expired", evidence: { status: "late_complete" } }, true),
      result: (outcome = "success", { durationMs = 1, ...evidence } = {}) => {
        const [status, error] = outcome === "failure" ? ["error", FAILURE] : ["complete"];
        return add({ phase: "verify", outcome, error, durationMs, evidence: { status, ...evidence } }, true);
      },
    };
    return call;
  }

  /** A call that runs and succeeds. */
  ran(options) {
    return this.call(options).intent().result();
  }

  /** The lines of the rows that were added since the last time. */
  async bytes() {
    const { lines, head } = await this.#composer.compose(this.events.splice(0), await this.#head);
    this.#head = head;
    return lines.slice();
  }

  async appendTo(path) {
    appendFileSync(path, await this.bytes());
    return path;
  }
}

/** Fills the scratch folder's log with calls on h1, h2 and so on. */
export async function numbered(scratch, calls) {
  const sample = new SampleLog();
  for (let at = 1; at <= calls; at++) sample.ran({ subject: `h${at}` });
  await sample.appendTo(scratch.log);
  return sample;
}
