/**
 * A user's home, `~/.warlog`, and the variables that stand in for it. `create.ts` makes one; `secrets.ts`,
 * `identity.ts` and the key files read what signs and seals; `policy_files.ts` and `mapping_file.ts` read the policy.
 *
 * @module
 */

import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { NAME } from "../version.ts";
import { Failure } from "../std/errors.ts";
import { variable } from "../os/env.ts";

/** Expands a leading `~`. Hosts start us with no shell to do it. */
export function expandTilde(path: string): string {
  return /^~(?:$|[\\/])/.test(path) ? join(homedir(), path.slice(1)) : path;
}

/** The folder that `init` makes: keys, policy, mappings and a log. */
export class Home {
  readonly path: string;

  constructor(path: string) {
    this.path = resolve(expandTilde(path));
  }

  /** The home at `named`, else the one that `WARLOG_HOME` names. */
  static given(named: string | undefined): Home | undefined {
    const path = named ?? variable("WARLOG_HOME");
    return path === undefined ? undefined : new Home(path);
  }

  static givenOrDefault(named: string | undefined): Home {
    return Home.given(named) ?? new Home("~/.warlog");
  }

  get log(): string {
    return join(this.path, "audit.jsonl");
  }

  get policy(): string {
    return join(this.path, "policy.yml");
  }

  /** An empty file that says that `policy.yml` has governed a proxy or hook, so that its loss can be told. */
  get policyMark(): string {
    return join(this.path, ".policy-used");
  }

  get defaultMapping(): string {
    return join(this.path, "mappings", "default.yml");
  }

  key(name: string): string {
    return join(this.path, "keys", name);
  }

  /** `mappings/<server>.yml` if there is one, else the default. A server's name cannot lead out of the folder. */
  mapping(server: string | undefined): string {
    if (server === undefined) return this.defaultMapping;
    const stem = join(this.path, "mappings", server.replace(/[\\/:*?"<>|%\p{Cc}]/gu, percentEncode));
    if (existsSync(`${stem}.yml`)) return `${stem}.yml`;
    // Falling back to a default that refuses nothing would hide the slip.
    if (existsSync(`${stem}.yaml`)) throw new Failure(`Cannot use ${stem}.yaml: a home's mappings end in .yml`);
    return this.defaultMapping;
  }

  /** The servers that have a mapping of their own. */
  mappedServers(): string[] {
    const folder = dirname(this.defaultMapping);
    return (existsSync(folder) ? readdirSync(folder).sort() : [])
      .flatMap((file) => /^(?!\.|default\.yml$)(.+)\.ya?ml$/s.exec(file)?.[1] ?? [])
      .map((stem) => stem.replace(/%([0-9A-F]{2})/g, (_, hex) => String.fromCharCode(parseInt(hex, 16))));
  }

  /** Whether `init` has made this home. */
  exists(): boolean {
    return existsSync(join(this.path, "keys"));
  }

  /** Throws unless the home exists. */
  require(): this {
    if (this.exists()) return this;
    throw new Failure(`Cannot use the home ${this.path}: it has no keys`, {
      hint: `make it with: ${NAME} init --home ${this.path}`,
    });
  }
}

function percentEncode(character: string): string {
  return `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
}
