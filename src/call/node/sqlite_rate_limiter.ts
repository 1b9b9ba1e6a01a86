import type { DatabaseSync } from "node:sqlite";
import type { Permit, RateLimiter } from "../rate_limiter.ts";
import { systemCause } from "../../os/errors.ts";
import { type Layout, openSideDatabase, transaction } from "../../os/side_database.ts";
import { whenFree } from "../../os/sqlite.ts";

/** One row for each counted call, until its period is over. It outlives a crash; a power cut may lose the last few. */
const LAYOUT: Layout = {
  version: 1,
  settings: "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
  tables: `CREATE TABLE calls (id INTEGER PRIMARY KEY AUTOINCREMENT, server TEXT, tool TEXT, until INTEGER);
    CREATE INDEX calls_by_tool ON calls (server, tool, until)`,
};

export async function openRateLimiter(path: string): Promise<RateLimiter> {
  try {
    return await whenFree(() => limiterIn(openSideDatabase(path, LAYOUT)));
  } catch (error) {
    throw new Error(`Cannot open the rate limits in ${path}: ${systemCause(error)}`, { cause: error });
  }
}

function limiterIn(database: DatabaseSync): RateLimiter {
  const ofTool = "server = ? AND tool = ?";
  const expire = database.prepare(`DELETE FROM calls WHERE ${ofTool} AND until <= ?`);
  const clamp = database.prepare(`UPDATE calls SET until = ? WHERE ${ofTool} AND until > ?`);
  const blocking = database.prepare(`SELECT until FROM calls WHERE ${ofTool} ORDER BY until DESC LIMIT 1 OFFSET ?`);
  const add = database.prepare("INSERT INTO calls (server, tool, until) VALUES (?, ?, ?)");
  const renew = database.prepare("UPDATE calls SET until = ? WHERE id = ? AND until > ?");
  const remove = database.prepare("DELETE FROM calls WHERE id = ?");

  const permitOf = (id: number | bigint, perMs: number): Permit => ({
    renew: () => whenFree(() => renew.run(Date.now() + perMs, id, Date.now()).changes > 0),
    async giveBack(): Promise<void> {
      try {
        await whenFree(() => remove.run(id));
      } catch {
        // The slot then stays taken, which errs on the safe side.
      }
    },
  });
  return {
    take: (server, tool, { calls, perMs }, spare) =>
      whenFree(() =>
        transaction(database, () => {
          if (spare >= calls) return perMs;
          const now = Date.now();
          expire.run(server, tool, now);
          // Neither a clock that was set back nor a period that was shortened may block for longer than one period.
          clamp.run(now + perMs, server, tool, now + perMs);
          const full = blocking.get(server, tool, calls - spare - 1);
          return full ? Number(full.until) - now : permitOf(add.run(server, tool, now + perMs).lastInsertRowid, perMs);
        })
      ),
    close: () => database.close(),
  };
}
