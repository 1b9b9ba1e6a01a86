import { join } from "node:path";
import { NAME } from "../../src/version.ts";
import { ROOT } from "../bun.ts";
import { drive, type Program } from "./driver.ts";
import { execFileSync } from "node:child_process";

export const BINARY: string = join(ROOT, "dist", NAME);
const ECHO_SERVER: readonly string[] = ["node", join(ROOT, "scripts", "bench", "echo_server.mjs")];
export const BASELINE: Program = { argv: ["node", join(ROOT, "scripts", "bench", "pipe.mjs"), ...ECHO_SERVER] };
export const LARGE_LOG_ROWS = 1_000_000;

/** Every call is governed: its subject is pseudonymized, and it gets an intent row and a result row. */
export const MAPPING = `tenant_id: bench
connector_id: mcp.bench
selector_key_id: tenant:bench:salt:v1
tool_mappings:
  disable_user:
    action_id: user.disable
    subject_param: user_id
    compliance_scope: [gdpr]
`;

export const IDENTITY: Readonly<Record<string, string>> = {
  WARLOG_HMAC_SECRET: "benchmark-secret-0123456789abcdef0123456789",
  WARLOG_PII_SALT: "benchmark-salt-0123456789abcdef0123456789",
  WARLOG_AGENT_MODEL: "model",
  WARLOG_AGENT_MODEL_VERSION: "1",
  WARLOG_AGENT_SYSTEM_PROMPT_HASH: "a".repeat(64),
  WARLOG_AGENT_RUN_ID: "run-1",
  WARLOG_ACTOR_ID: "benchmark",
};

interface WrapOptions {
  readonly flags?: readonly string[];
  readonly mapping?: string;
  /** By default a new, empty log. */
  readonly log?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** The words that name the server. By default the echo server. */
  readonly server?: readonly string[];
}

/** A temporary folder for mappings and logs. */
export class Workbench {
  readonly folder: string = Deno.makeTempDirSync({ prefix: "warlog-bench-" });
  #files = 0;
  #largeLog: Promise<string> | undefined;

  path(extension: string): string {
    return join(this.folder, `${++this.#files}.${extension}`);
  }

  wrap(
    { flags = [], mapping = MAPPING, log = this.path("jsonl"), env, server = ["--", ...ECHO_SERVER] }: WrapOptions = {},
  ): Program {
    const file = this.path("yml");
    Deno.writeTextFileSync(file, mapping);
    const argv = [BINARY, "wrap", "--mapping", file, ...flags, ...server];
    return { argv, env: { ...IDENTITY, WARLOG_AUDIT_LOG: log, ...env } };
  }

  /** Makes a new home. `edit` changes its policy.yml, or gives undefined to leave it without one. */
  home(edit: (policy: string) => string | undefined = (policy) => policy): string {
    const home = this.path("home"), file = join(home, "policy.yml");
    execFileSync(BINARY, ["init", "--home", home]);
    const policy = edit(Deno.readTextFileSync(file));
    if (policy === undefined) Deno.removeSync(file);
    else Deno.writeTextFileSync(file, policy);
    return home;
  }

  wrapIn(home: string, flags: readonly string[] = [], server: readonly string[] = ["--", ...ECHO_SERVER]): Program {
    return {
      argv: [BINARY, "wrap", "--home", home, "--name", "bench", ...flags, ...server],
      env: { HOME: this.folder },
    };
  }

  /** Removes the logs of earlier runs, so that the kernel is not still writing them during the next. */
  sweep(): void {
    for (const { name } of Deno.readDirSync(this.folder)) {
      if (/^\d+\.(?:jsonl|home)/.test(name)) Deno.removeSync(join(this.folder, name), { recursive: true });
    }
  }

  /** A log of a million rows, written by the proxy itself. It is made once. */
  largeLog(): Promise<string> {
    const log = join(this.folder, "large.jsonl");
    return this.#largeLog ??= drive(this.wrap({ log }), (driver) => driver.throughput(LARGE_LOG_ROWS / 2, 256)).then(
      () => log,
    );
  }

  remove(): void {
    Deno.removeSync(this.folder, { recursive: true });
  }
}
