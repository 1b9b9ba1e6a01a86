import { Cluster } from "../postgres_cluster.ts";
import { drive } from "./driver.ts";
import { complete } from "./large_log.ts";
import { interleave, type Report } from "./report.ts";
import { BINARY, IDENTITY, type Workbench } from "./workbench.ts";

const ROWS = 50_000;
const ENOUGH = 5000;

/** A server with PostgreSQL's own settings, which flushes each commit. Every run has a new database. */
export async function benchShip(bench: Workbench, report: Report): Promise<void> {
  const log = bench.path("jsonl");
  await drive(bench.wrap({ log }), (driver) => driver.throughput(ROWS / 2, 256));
  await using cluster = await Cluster.start({ fsync: "on" });
  const drop = (database: string): Promise<string> => cluster.sql("postgres", `DROP DATABASE ${database} (FORCE)`);
  const { ship, copy } = await interleave<"ship" | "copy", "rate" | "memory" | "resume" | "verify">({
    async ship() {
      const store = await cluster.store(BINARY);
      const program = { argv: [BINARY, "ship", log], env: store.env("web") };
      const { seconds, memory } = await complete(program);
      await requireRows(store.sql("SELECT count(*) FROM warlog.lines"));
      const resume = await complete(program);
      const verify = await complete({
        argv: [BINARY, "verify", "--store"],
        env: { ...IDENTITY, ...store.env("reader") },
      });
      await drop(store.database);
      return { rate: ROWS / seconds, memory, resume: resume.seconds, verify: ROWS / verify.seconds };
    },
    async copy() {
      const database = await cluster.emptyDatabase();
      // As in the store, lines are not compressed, which makes this rival faster.
      await cluster.sql(database, "CREATE TABLE lines (line text) WITH (toast_tuple_target = 8160)", "owner");
      const { argv, env } = cluster.psql(database, "owner");
      const command = String.raw`\copy lines FROM '${log}' (FORMAT csv, QUOTE e'\x01', DELIMITER e'\x02')`;
      const { seconds, memory } = await complete({ argv: [...argv, "-c", command], env });
      await requireRows(cluster.sql(database, "SELECT count(*) FROM lines"));
      await drop(database);
      return { rate: ROWS / seconds, memory, resume: 0, verify: 0 };
    },
  });
  // Either of the two targets will do.
  const fast = ship.rate >= ENOUGH;
  report.value("`ship` of 50,000 rows", ship.rate, "rows/s", fast ? { atLeast: ENOUGH } : undefined);
  report.ratio(
    "The same, beside `psql`'s `\\copy`",
    ship.rate,
    copy.rate,
    "rows/s",
    fast ? undefined : { atLeast: 0.5 },
  );
  report.value("Peak memory of that `ship`", ship.memory, "MiB");
  report.value("`ship` again, which compares them all", ship.resume, "s");
  report.value("`verify --store` of them", ship.verify, "rows/s");
}

async function requireRows(counted: Promise<string>): Promise<void> {
  const rows = Number(await counted);
  if (rows !== ROWS) throw new Error(`${rows} rows were stored, not ${ROWS}`);
}
