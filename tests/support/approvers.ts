import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { DatabaseSync } from "node:sqlite";
import { HEADER } from "./scratch.ts";

/** Makes a key with the real ssh-keygen, and gives its file and its public line. */
export function makeKey(scratch, name, type = "ed25519") {
  const file = scratch.path(name);
  execFileSync("ssh-keygen", ["-q", "-t", type, "-N", "", "-C", name, "-f", file]);
  return { id: `${name}@example.com`, file, line: scratch.read(`${name}.pub`).trim() };
}

export function sshSign(key, text, namespace = "warlog-approval") {
  return execFileSync("ssh-keygen", ["-q", "-Y", "sign", "-n", namespace, "-f", key.file], { input: text }).toString();
}

/** Two seniors, a junior and a stranger, and a mapping whose tool `disable` needs a senior. */
export function team(scratch, { approval = "", more = "", env } = {}) {
  const [lead, deputy, junior, stranger] = ["lead", "deputy", "junior", "stranger"].map((name) =>
    makeKey(scratch, name)
  );
  const entry = ({ id, line }, level) => `  - { id: ${id}, level: ${level}, key: ${line} }\n`;
  const mapping = `${HEADER}approvers:
${entry(lead, "senior")}${entry(deputy, "manager")}${entry(junior, "analyst")}tool_mappings:
  allowed: { action_id: host.isolate, subject_param: host }
  disable:
    action_id: user.disable
    subject_param: user_id
    approval: { ${approval} }
    ${more}
`;
  // An approver has neither the secret nor the salt.
  const approvals = (...args) => scratch.run(["approvals", ...args, "--log", scratch.log], { env });
  return {
    lead,
    deputy,
    junior,
    stranger,
    mapping,
    approvals,
    wrap: (options) => scratch.wrap({ mapping, env, ...options }),
    list: async () => JSON.parse((await approvals("list", "--json")).stdout),
    async decide(verdict, id, key = lead) {
      const { status, stdout, stderr } = await approvals(verdict, id, "--key", key.file);
      assert.equal(status, 0, stderr);
      return stdout;
    },
  };
}

/** Makes a call that must come back pending, and gives its request's id. */
export async function pending(proxy, args, more) {
  const reply = await proxy.call("disable", args, more);
  assert.equal(reply.error?.code, -32010, JSON.stringify(reply));
  return reply.error.data.requestId;
}

/** Runs SQL on the store, as whoever can write to its file might. */
export function inStore(scratch, sql, ...values) {
  const database = new DatabaseSync(`${scratch.log}.approvals`);
  try {
    database.exec("PRAGMA busy_timeout = 10000");
    return database.prepare(sql).all(...values);
  } finally {
    database.close();
  }
}

export const calls = (scratch) => scratch.received().filter((line) => line.includes('"tools/call"'));
