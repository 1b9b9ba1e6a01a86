import assert from "node:assert/strict";
import { makeKey } from "./approvers.ts";
import { HostScratch } from "./hosts.ts";
import { BINARY, MOCK_SERVER } from "./scratch.ts";

/** A scratch HOME with a new home, as `init` makes it. */
export class HomeScratch extends HostScratch {
  log = this.path(".warlog", "audit.jsonl");

  /** `policy` replaces the new home's. In it, LEAD stands for the approver `this.lead`. */
  static async create(policy) {
    const scratch = new HomeScratch();
    await scratch.ok("init");
    scratch.lead = makeKey(scratch, "lead");
    if (policy !== undefined) scratch.setPolicy(policy);
    return scratch;
  }

  #fill(text) {
    return text.replaceAll("LEAD", `{ id: ${this.lead.id}, level: senior, key: ${this.lead.line} }`);
  }

  setPolicy(text) {
    return this.write(".warlog/policy.yml", this.#fill(`version: 1\n${text}\n`));
  }

  setAdminPolicy(text) {
    return this.write("system/etc/warlog/policy.yml", this.#fill(`version: 1\n${text}\n`));
  }

  /** Puts rules before those of the new home's policy, and makes `this.lead` its approver. */
  addRules(...rules) {
    const added = this.#fill(`approvers: [LEAD]\nrules:\n${rules.map((rule) => `  - ${rule}\n`).join("")}`);
    this.write(".warlog/policy.yml", this.read(".warlog/policy.yml").replace(/^rules:\n/m, () => added));
  }

  proxy(name = "files", { server = MOCK_SERVER, flags = [], ...options } = {}) {
    return this.spawn([BINARY, "wrap", "--home", this.home, "--name", name, ...flags, "--", ...server], options);
  }

  entries() {
    return this.read(".warlog/audit.jsonl").split("\n").slice(0, -1).map((line) => JSON.parse(line));
  }

  /** The evidence of each event row of this kind. */
  events(kind) {
    return this.entries().filter(({ row }) => row.actionId === `x.warlog.${kind}`).map(({ evidence }) => evidence);
  }

  /** What `log --format jsonl` gives. */
  async calls(...flags) {
    return (await this.ok("log", "--format", "jsonl", ...flags)).stdout.split("\n").slice(0, -1).map(JSON.parse);
  }

  async requests() {
    return JSON.parse((await this.ok("approvals", "list", "--json")).stdout);
  }

  approve(id, key = this.lead) {
    return this.ok("approvals", "approve", id, "--key", key.file);
  }

  async verifies(...flags) {
    assert.equal(JSON.parse((await this.ok("verify", "--json", ...flags)).stdout).ok, true);
  }
}

/** Made up, and put together here so that no scanner takes this file for a leak. */
export const TOKEN = ["ghp", "Zq8Lm3Xv7Rt2Nw9Kc4Hb6Jd1Fs5Gy0PaEuTi"].join("_");
