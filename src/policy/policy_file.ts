import type { Hashing } from "../std/hashing.ts";
import { causeOf, count, quote } from "../std/text.ts";
import { distinctApprovers } from "./combine.ts";
import { readDocument } from "./document.ts";
import type { DocumentPath, Fault } from "./fault.ts";
import { compileGlobs, compileNameGlob } from "./paths/globs.ts";
import { type FileRule, peopleAt, type PolicyFile, type RuleFile, type Settings } from "./policy.ts";
import { POLICY_FILE, type PolicyFileEntry, type RuleEntry } from "./policy_file_schema.ts";
import { toApproval } from "./schema_parts.ts";
import { validate } from "./validate.ts";

interface FileOrigin {
  readonly source: RuleFile;
  readonly path: string;
  /** What `~` stands for. */
  readonly userHome: string;
  /** Follows links, so that a glob also covers the folder that its start leads to. */
  readonly realPath?: (path: string) => string;
  /** Makes a path that the file names absolute. */
  readonly resolve: (path: string) => string;
}

type Report = (path: DocumentPath, message: string) => void;

/** Parses a `policy.yml`. Throws an error that lists every fault on a line of its own. */
export async function loadPolicyFile(bytes: Uint8Array, origin: FileOrigin, hashing: Hashing): Promise<PolicyFile> {
  const { top, failure } = readDocument(bytes, origin.path);
  const faults: Fault[] = [];
  const report: Report = (path, message) => faults.push({ path, at: "key", message });
  const entry = validate(POLICY_FILE, top, [], faults);
  if (!entry) throw failure(faults);
  const rules: FileRule[] = [];
  for (const [index, rule] of (entry.rules ?? []).entries()) {
    rules.push(await compileRule(rule, origin, (path, message) => report(["rules", index, ...path], message)));
  }
  checkConsistency(entry, rules, origin.source, report);
  if (faults.length > 0) throw failure(faults);
  return {
    source: origin.source,
    path: origin.path,
    bytes,
    hash: await hashing.sha256(bytes),
    mode: entry.mode,
    rules,
    approvers: entry.approvers ?? [],
    secrets: entry.secrets ?? { arguments: "off", results: "off" },
    settings: toSettings(entry, origin),
  };
}

async function compileRule(
  entry: RuleEntry,
  { source, userHome, realPath }: FileOrigin,
  report: Report,
): Promise<FileRule> {
  const { name, tools, paths, when, then, severity, rationale } = entry;
  const attempt = <T>(key: string, what: string, compile: () => T): T | undefined => {
    try {
      return compile();
    } catch (error) {
      return void report([key], `${key} is not ${what}: ${causeOf(error).replace(/^<input>:/, "at ")}`);
    }
  };
  if (paths && then === "allow") {
    report(["paths"], '"paths" is for deny and ask: a call that names one such path may name any other too');
  }
  if (entry.approval && then !== "ask") report(["approval"], '"approval" needs "then: ask"');
  const approval = then === "ask" ? { ...toApproval(entry.approval, rationale), source } : undefined;
  if (approval && approval.waitMs > approval.expiresMs) report(["approval", "wait"], '"wait" is longer than "expires"');
  const names = attempt("tools", "a list of globs", () => tools?.map((glob) => compileNameGlob(glob)));
  // The CEL code is slow to load, so it is imported only for a rule that has a condition.
  const cel = when === undefined ? undefined : await import("./cel.ts");
  return {
    name,
    file: source,
    then,
    severity,
    rationale: rationale || undefined,
    approval,
    written: { tools, paths, when },
    tools: names && ((name) => names.some((matches) => matches(name))),
    paths: paths && attempt("paths", "a list of globs", () => compileGlobs(paths, userHome, realPath)),
    when: cel && attempt(
      "when",
      "a valid condition",
      () => cel.matcher([cel.compileCondition(when ?? "", ["args", "server", "tool"])]),
    ),
  };
}

function checkConsistency(entry: PolicyFileEntry, rules: readonly FileRule[], source: RuleFile, report: Report): void {
  const approvers = entry.approvers ?? [];
  const distinct = new Set(distinctApprovers(approvers));
  for (const [index, approver] of approvers.entries()) {
    if (!distinct.has(approver)) report(["approvers", index], "this key is listed twice; one key is one person's");
  }
  const names = new Set<string>();
  for (const [index, { name, approval }] of rules.entries()) {
    if (names.has(name)) report(["rules", index, "name"], `another rule is named ${quote(name)} too`);
    names.add(name);
    // Other files may add approvers to a user's rule, but not to the administrator's.
    if (!approval || source !== "admin" || approvers.length === 0) continue;
    const { level, quorum } = approval;
    const people = peopleAt(approvers, level);
    if (people >= quorum) continue;
    report(
      ["rules", index],
      `this needs ${count(quorum, "approver")} at level ${level} or above, and there are ${people}`,
    );
  }
  for (const [index, { command, url_file: urlFile }] of (entry.notify ?? []).entries()) {
    if (!command === !urlFile) report(["notify", index], 'an entry of notify needs either "command" or "url_file"');
  }
}

function toSettings(
  { actor, store_url_file: store, content, log, notify }: PolicyFileEntry,
  origin: FileOrigin,
): Settings {
  return {
    actor,
    storeUrlFile: store && origin.resolve(store),
    content: content &&
      {
        recipients: content.recipients,
        keepMs: content.keep,
        maxBytes: content.max,
        maskSecrets: content.mask_secrets,
      },
    log: log && { rotateAt: log.rotate_at, compress: log.compress },
    notify: (notify ?? []).map(({ url_file: file, ...rest }) => ({ ...rest, urlFile: file && origin.resolve(file) })),
  };
}
