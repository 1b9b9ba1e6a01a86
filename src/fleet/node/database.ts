import process from "node:process";
import type { ConnectionOptions } from "node:tls";
import postgres from "postgres";
import { within } from "../../std/async.ts";
import { causeOf } from "../../std/text.ts";
import { StoreError } from "../replica.ts";
import { NAME } from "../../version.ts";
import { errorCode } from "../../os/errors.ts";
import { REVISIONS } from "./revisions.ts";
import { MIGRATIONS, SCHEMA_VERSION } from "./schema.ts";

export interface StoreAddress {
  /** A name, an IP address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string;
  readonly password: string;
  readonly tls: ConnectionOptions | false;
  readonly channelBinding: "disable" | "prefer" | "require";
  /** The parameters, as they were written, that another role's URL for this store needs too. */
  readonly shared: Readonly<Record<string, string>>;
}

export type Sql = postgres.Sql;
export type Fragment = postgres.Fragment;

const MIGRATE = `as the database's owner, run: ${NAME} store migrate`;
export const NOT_REVISED = `its schema has no place yet for machines, content or policy versions; ${MIGRATE}`;

const CONNECT_SECONDS = 5;
/** For this long after a timeout every use fails at once, so that queued work does not wait out a timeout each. */
const FAIL_FAST_MS = 1000;
const BIGINT = 20;
const MIGRATION_LOCK = 0x7761726c;

/** SQLSTATEs of a server that is starting, stopping, out of resources, or not the primary just now. */
const TRANSIENT = /^(?:08|40|53|57|58|25006|55P03)/;
const CERTIFICATE = /CERT|SIGNATURE$|ISSUER/;
const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: "the connection was refused",
  ECONNRESET: "the connection was lost",
  EPIPE: "the connection was lost",
  CONNECTION_CLOSED: "the connection was lost",
  CONNECTION_DESTROYED: "the connection was lost",
  ENOTFOUND: "its host name is unknown",
  ENOENT: "its socket is not there",
};
const REFUSALS: Readonly<Record<string, string>> = {
  SSL_NOT_SUPPORTED: "the server offers no TLS; on a network that you trust, add sslmode=disable",
  AUTH_METHOD_REFUSED: "the server asks for the password in clear, and there is no TLS",
  CHANNEL_BINDING_REQUIRED: "channel_binding is required, and the server does not offer it",
};

/** One connection, made when it is first needed and again after any loss. Every failure is a `StoreError`. */
export class Database {
  readonly address: StoreAddress;
  readonly #timeoutMs: number;
  #sql: Sql | undefined;
  /** Resolves to whether the store has every revision, once its schema's version is known to be ours. */
  #checked: Promise<boolean> | undefined;
  #timedOut: { error: StoreError; until: number } | undefined;

  /** `timeoutMs` is the longest that one use may take, connecting included. */
  constructor(address: StoreAddress, timeoutMs: number) {
    this.address = address;
    this.#timeoutMs = timeoutMs;
  }

  use<T>(work: (sql: Sql, revised: boolean) => PromiseLike<T>): Promise<T> {
    return this.#attempt(async (sql) => {
      const revised = await (this.#checked ??= requireSchema(sql).catch((error) => {
        this.#checked = undefined;
        throw error;
      }));
      return await work(sql, revised);
    });
  }

  /** Whether the store has the additions in `REVISIONS`. Without them it still takes lines and carries approvals. */
  isRevised(): Promise<boolean> {
    // The owner may migrate the store while this connection is open.
    return this.use(async (sql, revised) => {
      if (revised || !await requireSchema(sql)) return revised;
      this.#checked = undefined;
      return true;
    });
  }

  /** Like `use`, for work that needs the additions in `REVISIONS`. */
  async useRevised<T>(work: (sql: Sql) => PromiseLike<T>): Promise<T> {
    if (!await this.isRevised()) throw new StoreError(NOT_REVISED);
    return await this.use(work);
  }

  /** Brings the schema up to date, whole or not at all, and gives whether there was anything to do. */
  migrate(): Promise<boolean> {
    return this.#attempt(async (pool) => {
      let changed = false;
      await pool.begin(async (sql) => {
        await sql`SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`;
        const [server] = await sql`SELECT current_setting('server_encoding') AS encoding`;
        if (server?.encoding !== "UTF8") throw new StoreError("its database's encoding must be UTF8");
        const found = await schemaVersion(sql);
        for (const [done, step] of [...MIGRATIONS.entries()].slice(found)) {
          await sql.unsafe(step);
          await sql`INSERT INTO warlog.migrations (version) VALUES (${done + 1})`;
        }
        for (const [done, step] of [...REVISIONS.entries()].slice(await schemaRevision(sql))) {
          await sql.unsafe(step);
          await sql`INSERT INTO warlog.revisions (revision) VALUES (${done + 1})`;
          changed = true;
        }
        changed ||= found < SCHEMA_VERSION;
      });
      return changed;
    });
  }

  /** Does not wait for work in progress, which fails. */
  async close(): Promise<void> {
    const sql = this.#sql;
    this.#sql = this.#checked = undefined;
    // A frozen server never acknowledges the end of the connection.
    if (sql) await within(100, sql.end({ timeout: 0 }));
  }

  async #attempt<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    if (this.#timedOut && performance.now() < this.#timedOut.until) throw this.#timedOut.error;
    const sql = this.#sql ??= withoutPgVariables(() => this.#connect());
    const result = work(sql);
    try {
      if (await within(this.#timeoutMs, result)) return await result;
      const error = new StoreError(`it did not answer within ${this.#timeoutMs / 1000} s`, true);
      this.#timedOut = { error, until: performance.now() + FAIL_FAST_MS };
      throw error;
    } catch (error) {
      const failure = explain(error);
      // A new client connects at once, where the old one would back off.
      if (failure.transient && this.#sql === sql) await this.close();
      throw failure;
    }
  }

  /** Every option that affects security is set here, or the driver would take it from ~/.pgpass or its own defaults. */
  #connect(): Sql {
    const { host, port, database, user, password, tls, channelBinding } = this.address;
    return postgres({
      // A list, since the driver would split a lone IPv6 address at its colons.
      host: [host],
      port,
      database,
      user,
      password: () => password,
      ssl: tls,
      channel_binding: channelBinding,
      require_auth: tls ? "!gss,!sspi" : "!gss,!sspi,!password",
      max: 1,
      connect_timeout: CONNECT_SECONDS,
      connection: { application_name: NAME },
      debug: false,
      fetch_types: false,
      types: { position: { to: BIGINT, from: [BIGINT], parse: Number, serialize: String } },
      onnotice: () => undefined,
      // The next connection may lead to a store that was migrated or restored meanwhile.
      onclose: () => this.#checked = undefined,
    }) as unknown as Sql;
  }
}

/**
 * The store's URL is its whole configuration. The driver reads any option from a PG* variable that was set for psql,
 * and throws on values that libpq accepts, so the variables are hidden while it reads its options.
 */
function withoutPgVariables<T>(create: () => T): T {
  const hidden = Object.entries(process.env).filter(([name]) => /^PG/i.test(name));
  for (const [name] of hidden) delete process.env[name];
  try {
    return create();
  } finally {
    for (const [name, value] of hidden) process.env[name] = value;
  }
}

async function schemaVersion(sql: Sql | postgres.TransactionSql): Promise<number> {
  const [table] = await sql`SELECT to_regclass('warlog.migrations') IS NOT NULL AS present`;
  const [row] = table?.present ? await sql`SELECT max(version) AS version FROM warlog.migrations` : [];
  const version = Number(row?.version ?? 0);
  if (version <= SCHEMA_VERSION) return version;
  throw new StoreError(`its schema has version ${version}, and this program knows only ${SCHEMA_VERSION}; upgrade it`);
}

async function schemaRevision(sql: Sql | postgres.TransactionSql): Promise<number> {
  const [table] = await sql`SELECT to_regclass('warlog.revisions') IS NOT NULL AS present`;
  const [row] = table?.present ? await sql`SELECT max(revision) AS revision FROM warlog.revisions` : [];
  return Number(row?.revision ?? 0);
}

/** Gives whether the store has every revision that this program knows. Later revisions do no harm. */
async function requireSchema(sql: Sql): Promise<boolean> {
  const version = await schemaVersion(sql);
  if (version === SCHEMA_VERSION) return await schemaRevision(sql) >= REVISIONS.length;
  const state = version === 0 ? "it has no schema yet" : `its schema has the older version ${version}`;
  throw new StoreError(`${state}; ${MIGRATE}`);
}

function explain(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  const code = errorCode(error) ?? "";
  const cause = causeOf(error);
  if (error instanceof postgres.PostgresError) {
    return new StoreError(code === "42501" ? `its role is not allowed this (${cause})` : cause, TRANSIENT.test(code));
  }
  if (CERTIFICATE.test(code)) {
    return new StoreError(`its certificate is not trusted (${cause}); sslrootcert names the authority to trust`);
  }
  const refusal = REFUSALS[code];
  if (refusal) return new StoreError(refusal);
  return new StoreError(code === "CONNECT_TIMEOUT" ? "it did not answer" : CAUSES[code] ?? (cause || code), true);
}
