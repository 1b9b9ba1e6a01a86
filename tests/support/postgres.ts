import { BIN, Cluster, DEBIAN } from "../../scripts/postgres_cluster.ts";
import { BINARY, Scratch } from "./scratch.ts";

export { PASSWORD } from "../../scripts/postgres_cluster.ts";

/**
 * Registers a test with a PostgreSQL server of its own. CI must have the programs. The body gets `step`, which runs one
 * case with a new scratch folder and a new, migrated database.
 */
export function testWithPostgres(name, body) {
  const ignore = !BIN && (Deno.build.os !== "linux" || Deno.env.get("REQUIRE_ALL_TESTS") === undefined);
  Deno.test({
    name: ignore ? `${name} (skipped: PostgreSQL is not under ${DEBIAN})` : name,
    ignore,
    async fn(t) {
      await using cluster = await Cluster.start();
      const step = (title, fn) =>
        t.step(title, async () => {
          await using scratch = new Scratch();
          await fn({ scratch, store: await cluster.store(BINARY) });
        });
      await body({ cluster, step, t });
    },
  });
}
