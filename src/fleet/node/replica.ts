import { shorten } from "../../std/text.ts";
import { type DigestChain, type LineBatch, type Replica, type ReplicaPosition, START } from "../replica.ts";
import { MissingSegment } from "../../log/source.ts";
import { segmentPath } from "../../log/node/segments.ts";
import type { Database, Fragment, Sql } from "./database.ts";
import { runningSha256 } from "../../os/hashing.ts";

const POSITIONS_AT_ONCE = 1000;

/** What `warlog.append` computes for each line. */
export const link: DigestChain = (digest, line) => runningSha256().update(digest, "hex").update(line).digest("hex");

/** The copy of one log of the role that logs in. It is looked up by name each time, since a restore may change its id. */
export class PostgresReplica implements Replica {
  readonly #database: Database;
  readonly #name: string;

  constructor(database: Database, name: string) {
    this.#database = database;
    this.#name = name;
  }

  async positionBefore(before: number): Promise<ReplicaPosition> {
    const [mark] = await this.#database.use((sql) =>
      sql<ReplicaPosition[]>`${this.#positions(sql)} AND l.position < ${before} ORDER BY l.position DESC LIMIT 1`
    );
    return mark ?? START;
  }

  positionsFrom(from: number): Promise<readonly ReplicaPosition[]> {
    return this.#database.use((sql) =>
      sql<ReplicaPosition[]>`${
        this.#positions(sql)
      } AND l.position >= ${from} ORDER BY l.position LIMIT ${POSITIONS_AT_ONCE}`
    );
  }

  gaps(): Promise<readonly MissingSegment[]> {
    return this.#database.use((sql) => selectGaps(sql, this.#id(sql), this.#name));
  }

  append(after: number, { start, sizes, bytes }: LineBatch): Promise<boolean> {
    return this.#database.use(async (sql) => {
      if (after === 0) await this.#register(sql);
      const [row] = await sql`
        SELECT warlog.append(${this.#id(sql)}, ${after}, ${start - after}, ${[...sizes]}, ${bytes}) AS taken`;
      return row?.taken === true;
    });
  }

  async keepCheckpoint(note: string, rows: number): Promise<void> {
    await this.#database.use(async (sql) => {
      await this.#register(sql);
      await sql`INSERT INTO warlog.checkpoints (log, rows, note) VALUES (${this.#id(sql)}, ${rows}, ${note})
        ON CONFLICT DO NOTHING`;
    });
  }

  async raise(cause: string): Promise<void> {
    await this.#database.use(async (sql) => {
      await this.#register(sql);
      await sql`INSERT INTO warlog.alarms (log, cause) VALUES (${this.#id(sql)}, ${shorten(cause, 500)})
        ON CONFLICT DO NOTHING`;
    });
  }

  /** Adds the log only if it is absent, since even an insert that conflicts would use up an id. */
  async #register(sql: Sql): Promise<void> {
    await sql`INSERT INTO warlog.logs (host, name) SELECT session_user, ${this.#name} WHERE ${this.#id(sql)} IS NULL
      ON CONFLICT DO NOTHING`;
  }

  #id(sql: Sql): Fragment {
    return sql`(SELECT id FROM warlog.logs WHERE host = session_user AND name = ${this.#name})`;
  }

  #positions(sql: Sql): Fragment {
    return sql`SELECT l.position + size AS position, number AS lines, encode(digest, 'hex') AS digest
      FROM warlog.lines l WHERE log = ${this.#id(sql)}`;
  }
}

export async function selectGaps(sql: Sql, log: Fragment, name: string): Promise<MissingSegment[]> {
  const rows = await sql`SELECT position, gap FROM warlog.lines WHERE log = ${log} AND gap > 0 ORDER BY position`;
  return rows.map(({ position: end, gap }) => new MissingSegment(segmentPath(name, end - gap, end), end - gap, end));
}
