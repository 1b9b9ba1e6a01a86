import type { Database } from "./database.ts";

/** What the store knows of one log. Every time is the store's own, in ISO 8601. */
export type ShippedLog = {
  readonly host: string;
  readonly name: string;
  readonly lines: number;
  readonly gaps: number;
  readonly lastReceivedAt: string | null;
  readonly checkpointRows: number | null;
  readonly checkpointReceivedAt: string | null;
  /** The alarms that have not been cleared, oldest first. */
  readonly alarms: readonly { readonly cause: string; readonly receivedAt: string }[];
};

export function fullName({ host, name }: { readonly host: string; readonly name: string }): string {
  return `${host}:${name}`;
}

export async function listShippedLogs(database: Database): Promise<ShippedLog[]> {
  const rows = await database.use((sql) =>
    sql`
      SELECT host, name, tip.number, tip.received_at, signed.rows, signed.received_at AS signed_at,
        (SELECT count(*) FROM warlog.lines WHERE log = id AND gap > 0) AS gaps,
        (
          SELECT coalesce(json_agg(json_build_array(cause, received_at) ORDER BY received_at), '[]')
          FROM warlog.alarms WHERE log = id AND cleared_at IS NULL
        ) AS alarms
      FROM warlog.logs
      LEFT JOIN LATERAL (
        SELECT number, received_at FROM warlog.lines WHERE log = id ORDER BY position DESC LIMIT 1
      ) tip ON true
      LEFT JOIN LATERAL (
        SELECT rows, received_at FROM warlog.checkpoints WHERE log = id ORDER BY rows DESC, received_at DESC LIMIT 1
      ) signed ON true
      ORDER BY host COLLATE "C", name COLLATE "C"`
  );
  return rows.map((row) => ({
    host: row.host,
    name: row.name,
    lines: row.number ?? 0,
    gaps: row.gaps,
    lastReceivedAt: row.received_at?.toISOString() ?? null,
    checkpointRows: row.rows,
    checkpointReceivedAt: row.signed_at?.toISOString() ?? null,
    alarms: row.alarms.map(([cause, time]: [string, string]) => ({ cause, receivedAt: new Date(time).toISOString() })),
  }));
}
