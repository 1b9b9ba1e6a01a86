import { statSync } from "node:fs";
import { readSmallFile } from "../os/files.ts";
import { sha256 } from "../os/hashing.ts";
import { combine } from "../policy/combine.ts";
import { MAX_DOCUMENT } from "../policy/document.ts";
import type { PathContext } from "../policy/paths/candidates.ts";
import type { Policy, PolicyFile, RuleFile } from "../policy/policy.ts";
import { UsageError } from "../std/errors.ts";
import { causeOf } from "../std/text.ts";
import type { Home } from "./home.ts";
import { readMappingUnder } from "./mapping_file.ts";
import { checkPolicyKept, findPolicyFile, markPolicyUsed, readPolicyFile, readPolicyFiles } from "./policy_files.ts";

/** Where one server's policy comes from. */
export interface PolicySources {
  readonly home: Home | undefined;
  /** This mapping is read once. Without it, the home's mapping for `serverName` applies, and follows its edits. */
  readonly mappingPath?: string;
  readonly serverName?: string;
  /** Refuses tools that the mapping does not name. */
  readonly strict?: boolean;
  readonly paths?: PathContext;
}

/** Hears of edits. Neither function is called again before it has finished. */
export interface PolicyListener {
  /** Puts a policy in force. If it throws, the edit counts as broken. */
  apply(policy: Policy): Promise<void>;
  /** An edit cannot be used, and the last good version of that file stays in force. */
  reject(file: RuleFile | "mapping", cause: string, hash: string | undefined): void;
}

const POLL_MS = 250;
/** A file is read once it has not changed for this many polls, so that its writer has most likely finished. */
const QUIET_POLLS = 2;
const LF = 0x0a, CR = 0x0d;
const PARTS = ["admin", "home", "mapping"] as const;
type Part = (typeof PARTS)[number];

/** One server's policy, which follows its files. Each file stands alone: a broken one holds up no edit of another. */
export class PolicyWatcher {
  readonly #sources: PolicySources;
  #mapping: Policy;
  #files: readonly PolicyFile[];
  readonly #server: string;
  /** For each file: its state when it was last read, its state at the last poll, and for how many polls it has had that. */
  readonly #states: Record<Part, { read: string; seen: string; polls: number; rejected?: boolean }>;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #polling: Promise<void> | undefined;
  #stopped = false;

  private constructor(
    sources: PolicySources,
    mapping: Policy,
    files: readonly PolicyFile[],
    states: readonly string[],
  ) {
    this.#sources = sources;
    this.#mapping = mapping;
    this.#files = files;
    this.#server = sources.serverName ?? mapping.server;
    const [admin, home, last] = states.map((state) => ({ read: state, seen: state, polls: 0 }));
    const none = { read: "", seen: "", polls: 0 };
    this.#states = { admin: admin ?? none, home: home ?? none, mapping: last ?? none };
  }

  /** Reads every file. Throws if one is broken: at a start there is no last good version. */
  static async read(sources: PolicySources): Promise<PolicyWatcher> {
    const mappingPath = sources.mappingPath ?? sources.home?.mapping(sources.serverName);
    if (mappingPath === undefined) throw new UsageError("--mapping or --home is required");
    // Taken first, so that an edit during the reading is seen by the first poll.
    const states = PARTS.map((part) => stateOf(sources, part));
    const files = await readPolicyFiles(sources.home);
    checkPolicyKept(sources.home, files);
    return new PolicyWatcher(sources, await readMappingUnder(files, mappingPath), files, states);
  }

  /** The policy as it was last read. */
  policy(): Policy {
    return this.#combine(this.#mapping, this.#files);
  }

  /** Call this once the policy governs calls. From then on, nothing starts with this home if its policy file is gone. */
  markInForce(): void {
    const { home } = this.#sources;
    if (home && this.#files.some(({ source }) => source === "home")) markPolicyUsed(home);
  }

  watch(listener: PolicyListener): void {
    this.#timer = setTimeout(() => {
      this.#polling = this.#poll(listener).then(() => this.#stopped ? undefined : this.watch(listener));
    }, POLL_MS);
  }

  async close(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#polling;
  }

  #combine(mapping: Policy, files: readonly PolicyFile[]): Policy {
    const { strict, mappingPath, paths } = this.#sources;
    const where = { server: this.#server, paths, editable: mappingPath === undefined };
    return combine(strict ? { ...mapping, unmapped: "refuse" } : mapping, files, where);
  }

  async #poll(listener: PolicyListener): Promise<void> {
    for (const part of PARTS) {
      const state = this.#states[part], seen = stateOf(this.#sources, part);
      state.polls = seen === state.seen ? state.polls + 1 : 0;
      state.seen = seen;
      if (seen === state.read || state.polls < QUIET_POLLS) continue;
      state.read = seen;
      try {
        await this.#reload(part, listener);
        state.rejected = false;
        // The mapping may have lacked only the approvers that this edit brings.
        if (this.#states.mapping.rejected) this.#states.mapping.read = "";
      } catch (error) {
        state.rejected = true;
        listener.reject(part, causeOf(error), this.#hashOf(part));
      }
    }
  }

  async #reload(part: Part, listener: PolicyListener): Promise<void> {
    const path = pathOf(this.#sources, part);
    const old = part === "mapping" ? this.#mapping : this.#files.find(({ source }) => source === part);
    if (path === undefined) {
      if (!old) return;
      const cure = part === "home" ? "put it back" : "restart the proxy to run without it";
      throw new Error(`${"path" in old ? old.path : "the mapping"} is gone; ${cure}`);
    }
    let mapping = this.#mapping, files = this.#files;
    let bytes: Uint8Array;
    if (part === "mapping") ({ bytes } = mapping = await readMappingUnder(files, path));
    else {
      const file = await readPolicyFile(path, part), others = files.filter((other) => other !== old);
      files = part === "admin" ? [file, ...others] : [...others, file];
      bytes = file.bytes;
    }
    if (old?.hash === sha256(bytes)) return;
    if (old && isCutShort(bytes, old.bytes)) {
      throw new Error(`Cannot load ${path}: it was cut off in the middle of a line`);
    }
    if (mapping.tenantId !== this.#mapping.tenantId) {
      throw new Error(`Cannot use ${path}: its tenant_id differs from the log's, and one log has one tenant`);
    }
    await listener.apply(this.#combine(mapping, files));
    this.#mapping = mapping;
    this.#files = files;
    this.markInForce();
  }

  #hashOf(part: Part): string | undefined {
    try {
      const path = pathOf(this.#sources, part);
      return path && sha256(readSmallFile(path, MAX_DOCUMENT));
    } catch {
      return undefined;
    }
  }
}

function pathOf({ home, mappingPath, serverName }: PolicySources, part: Part): string | undefined {
  if (part !== "mapping") return findPolicyFile(part, home);
  return mappingPath === undefined ? home?.mapping(serverName) : undefined;
}

/** A text that changes whenever the file is written, replaced or removed. */
function stateOf(sources: PolicySources, part: Part): string {
  try {
    const path = pathOf(sources, part);
    if (path === undefined) return "absent";
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return [path, ino, size, mtimeMs, ctimeMs].join(" ");
  } catch (error) {
    return causeOf(error);
  }
}

/** Whether a file is the start of its last version, up to the middle of a line. Such a start is often valid YAML. */
function isCutShort(bytes: Uint8Array, old: Uint8Array): boolean {
  const atLineEnd = bytes.at(-1) === LF || old[bytes.length] === LF || old[bytes.length] === CR;
  return bytes.length < old.length && !atLineEnd && bytes.every((byte, at) => byte === old[at]);
}
